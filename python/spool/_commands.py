"""The commands, whose code is in the native module."""

import os
import signal
import sys
from collections.abc import Callable

from . import _native


def _run(main: Callable[[list[bytes]], int]) -> int:
    # Python's own handling would leave the command deaf to both.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return main([os.fsencode(argument) for argument in sys.argv])


def compile_library() -> int:
    return _run(_native.spool_compile)


def opt() -> int:
    return _run(_native.spool_opt)


def run() -> int:
    return _run(_native.spool_run)


def translate() -> int:
    return _run(_native.spool_translate)
