"""Print each TensorFlow op on standard input that no recorded graph uses: list_unrecorded.py ARCHIVE ..."""

import re
import sys
import tarfile

used = set()
for path in sys.argv[1:]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith((".pb", ".pbtxt")):
                graph = archive.extractfile(member).read()
                used.update(re.findall(rb'op: "(\w+)"', graph))
                # In a binary graph a node's op is field 2: a tag, a length and the name.
                for size, text in re.findall(rb"(?s)(?=\x12([\x01-\x7f])([A-Z_]\w+))", graph):
                    used.add(text[: ord(size)])
for op in re.findall(
    r"`(\w+)`", sys.stdin.read().partition("## TensorFlow")[2].partition("## Ops that Spool lacks")[0]
):
    if op.encode() not in used:
        print(op)
