"""What the rest of a commit changes, which may explain a change in a test."""

from __future__ import annotations

from harness.values import Value


class Leeway(Value):
    dropped: set[str] = set()  # names that the product's changed files no longer use, or use half as often
    coined: set[str] = set()  # names that are new in them
    helpers: dict[str, set[str]] = {}  # for a name that is new in test files that assert, those files

    def is_renamed(self, old: str, new: str) -> bool:
        # A name that only changes its spelling often stays for a while, as a deprecated alias.
        respelled = old.replace("_", "").lower() == new.replace("_", "").lower()
        return new in self.coined and (respelled or old in self.dropped)

    def blurred(self, name: str) -> str:
        """The same for the two names of something that may have been renamed."""
        return "*" if self.dropped and (name in self.dropped or name in self.coined) else name
