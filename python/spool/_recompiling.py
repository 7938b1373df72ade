"""Warns when one function is compiled again and again."""

import collections
import logging

_MOST_COMPILED = 5
_RECENT_CALLS = 10


class Watch:
    """Warns once, if too many of the latest calls of `name` were compiled. The caller adds each call to `calls`."""

    def __init__(self, name: str, cure: str) -> None:
        self.calls = 0
        self._name, self._cure, self._has_warned = name, cure, False
        self._compiled: collections.deque[int] = collections.deque(maxlen=_MOST_COMPILED)

    def copy(self) -> "Watch":
        """With no calls so far."""
        return Watch(self._name, self._cure)

    def note_compilation(self) -> None:
        self._compiled.append(self.calls)
        is_frequent = len(self._compiled) == _MOST_COMPILED and self.calls - self._compiled[0] < _RECENT_CALLS
        if is_frequent and not self._has_warned:
            self._has_warned = True
            text = "%s was compiled %d times within %d calls, which is slow. %s"
            logging.getLogger("spool").warning(text, self._name, _MOST_COMPILED, _RECENT_CALLS, self._cure)
