"""Run every `console` block of the given pages, and look for its output.

A line that starts with `$ ` is a command. Each line after it must be found in the output, in order, with `...`
standing for any text.
"""

import re
import subprocess
import sys
from pathlib import Path

count = 0
for page in sys.argv[1:]:
    for block in re.findall(r"```console\n(.*?)```", Path(page).read_text(), re.DOTALL):
        for session in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            assert (done.returncode != 0) == ("error:" in session), f"{page}: {command}\n{done.stdout}"
            output = iter(done.stdout.splitlines())
            for line in shown:
                pattern = ".*".join(map(re.escape, line.strip().split("...")))
                found = pattern == ".*" or any(re.fullmatch(pattern, each.strip()) for each in output)
                assert found, f"{page}: {command}\ndoes not print: {line}\n{done.stdout}"
            count += 1
print(count, "commands")
assert count > 0
