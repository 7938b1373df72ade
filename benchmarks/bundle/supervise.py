"""Read a process's output with time limits, and end it whatever it is doing."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import time

# What starts a result, among whatever a worker's libraries print.
MARK = "spool-result: "


class Process:
    """Use it in a `with` statement."""

    def __init__(self, words: list[str]) -> None:
        self.child = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
        assert self.child.stdout
        self.pipe, self.unread = self.child.stdout, b""

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        # A process that is stuck in the driver may outlast even that.
        self.wait(time.monotonic() + 3)
        self.pipe.close()

    def wait(self, deadline: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.child.wait(max(deadline - time.monotonic(), 0))
        return None

    def read_line(self, deadline: float) -> str | None:
        """Give None at the end. Raises TimeoutError."""
        while b"\n" not in self.unread:
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([self.pipe], [], [], left)[0]:
                raise TimeoutError
            part = os.read(self.pipe.fileno(), 1 << 16)
            if not part and not self.unread:
                return None
            self.unread += part or b"\n"
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode(errors="replace")

    def read_result(self, deadline: float) -> dict:
        """If the process ends instead, the result is a fault with its last words. Raises TimeoutError."""
        last_words = ""
        while (line := self.read_line(deadline)) is not None:
            if MARK in line:
                return json.loads(line.partition(MARK)[2])
            last_words = line.strip() or last_words
        return {"fault": f"the worker ended with status {self.wait(deadline)}: {last_words}", "stop": True}
