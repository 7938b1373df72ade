"""Run every `console` block of the given pages, and look for its output.

A line that starts with `$ ` is a command. Each line after it must be found in the output, in order, with `...`
standing for any text.
"""

import re
import subprocess
import sys
from pathlib import Path


def run_page(page, fence="console", **options):
    """Run the blocks that open with `fence`, and give the number of commands."""
    count = 0
    for block in re.findall(rf"```{fence}\n(.*?)```", Path(page).read_text(), re.DOTALL):
        for session in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            done = subprocess.run(
                command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
            )
            assert (done.returncode != 0) == ("error:" in session), f"{page}: {command}\n{done.stdout}"
            output = iter(done.stdout.splitlines())
            for line in shown:
                pattern = ".*".join(map(re.escape, line.strip().split("...")))
                found = pattern == ".*" or any(re.fullmatch(pattern, each.strip()) for each in output)
                assert found, f"{page}: {command}\ndoes not print: {line}\n{done.stdout}"
            count += 1
    return count


if __name__ == "__main__":
    total = sum(map(run_page, sys.argv[1:]))
    print(total, "commands")
    assert total > 0
