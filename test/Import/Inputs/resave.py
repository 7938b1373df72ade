"""Write standard input to a file as other editors would: resave.py FILE ENCODING lf|crlf|cr"""

import sys
from pathlib import Path

path, encoding, ending = sys.argv[1:]
Path(path).write_text(sys.stdin.read(), encoding=encoding, newline={"lf": "\n", "crlf": "\r\n", "cr": "\r"}[ending])
