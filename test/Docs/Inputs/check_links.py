"""Print each relative link in the given Markdown pages whose file or heading is missing, and fail if there is one."""

import re
import sys
from collections import Counter
from pathlib import Path


def read_prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def list_anchors(page):
    """The anchors that GitHub gives to a page's headings. It numbers those that repeat."""
    titles = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{anchor}-{number}" if number else anchor for anchor, count in counts.items() for number in range(count)}


def find_faults(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", read_prose(page))):
        if re.match(r"\w+:", link):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"{page}: {link}: no such file"
        elif anchor and target.suffix == ".md" and anchor not in list_anchors(target):
            yield f"{page}: {link}: no such heading"


faults = [fault for name in sys.argv[1:] for fault in find_faults(Path(name))]
sys.exit("\n".join(faults) or None)
