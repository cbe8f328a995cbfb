"""What the rest of a commit changes, which may explain a change in a test."""

from __future__ import annotations

from harness.values import Value


class Leeway(Value):
    dropped: set[str] = set()  # names that the product's changed files have replaced, or use half as often
    coined: set[str] = set()  # names that are new in them
    written: set[str] = set()  # functions that one of them did not define before
    given_up: dict[str, set[str]] = {}  # for each of them and of their folders, the names that have left
    own_dropped: set[str] = set()  # functions that a test file no longer defines, such as a stand-in's
    own_coined: set[str] = set()  # those that one now defines
    helpers: dict[str, set[str]] = {}  # for a name that is new in test files that assert, those files

    def is_renamed(self, old: str, new: str) -> bool:
        if old in self.own_dropped and new in self.own_coined:
            return True
        # A name that only changes its spelling often stays for a while, as a deprecated alias.
        respelled = old.replace("_", "").lower() == new.replace("_", "").lower()
        return new in self.coined and (respelled or old in self.dropped)

    def blurred(self, name: str) -> str:
        """The same for the two names of something that may have been renamed."""
        pairs = (self.dropped, self.coined), (self.own_dropped, self.own_coined)
        return "*" if any(old and (name in old or name in new) for old, new in pairs) else name
