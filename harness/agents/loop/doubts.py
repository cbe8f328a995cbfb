"""Tell a feature's failure from a failure of everything, where the client's words do not.

A session that fails and changes nothing is in doubt until another feature has had a session. If that one
fails in the same way, neither is to blame.
"""

from __future__ import annotations

import re
import threading
from dataclasses import dataclass

# Times, ports and request ids differ between two reports of one fault.
_VARYING = re.compile(r"[\w-]*\d[\w-]*")


@dataclass
class _Doubt:
    problem: str
    pattern: str
    shared: bool = False  # another feature failed in the same way
    due: bool = False  # another feature fared differently, so it counts as an attempt


class Doubts:
    def __init__(self) -> None:
        self.repeats = 0  # failures that were shared, since the last session that did something
        self._by_feature: dict[str, _Doubt] = {}
        self._lock = threading.Lock()

    def _in_doubt(self, feature: str) -> bool:
        return feature in self._by_feature and not self._by_feature[feature].due

    def preferred(self, ready: list[str]) -> list[str]:
        """Those of the ready features whose session would tell something new, or else all."""
        with self._lock:
            return [feature for feature in ready if not self._in_doubt(feature)] or ready

    def add(self, feature: str, problem: str, words: str) -> bool:
        """True where another feature has failed in the same way."""
        pattern = problem + _VARYING.sub("0", re.sub(rf"\b{re.escape(feature)}\b", "0", words))
        with self._lock:
            others = [doubt for id, doubt in self._by_feature.items() if id != feature]
            for doubt in others:
                doubt.shared |= doubt.pattern == pattern
                doubt.due = not doubt.shared
            shared = any(doubt.pattern == pattern for doubt in others)
            self._by_feature[feature] = _Doubt(problem, pattern, shared)
            self.repeats += shared
            return shared

    def agent_works(self) -> None:
        with self._lock:
            self.repeats = 0
            self._by_feature = {id: doubt for id, doubt in self._by_feature.items() if not doubt.shared}
            for doubt in self._by_feature.values():
                doubt.due = True

    def collect(self, feature: str) -> str:
        """The failure that has turned out to be this feature's own, if any. It is given once."""
        with self._lock:
            doubt = self._by_feature.get(feature)
            return self._by_feature.pop(feature).problem if doubt and not doubt.shared else ""
