"""What earlier runs on the same files showed: passes to reuse, and failures that turn out to be flakes."""

from __future__ import annotations

from harness import files
from harness.model import tokens
from harness.model.suite_run import FAILED, PASSED, CommandResult, SuiteRun
from harness.store import cache
from harness.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.gate.receipt import StoredRuns

_MOST_FLAKY = 20
_UNLOGGED = "flakes"


class RunCache:
    """`earlier` has the runs that were made for this same commit. Others count only if `reuses`."""

    def __init__(self, tree: Snapshot, earlier: StoredRuns | None, reuses: bool) -> None:
        self._repo, self._key = tree.repo, tree.digest
        stored = (earlier or {}).get(self._key)
        if stored is None and reuses:
            stored = cache.load(self._repo, "passes", self._key)
        self.results = {command: CommandResult(**fields) for command, fields in (stored or {}).items()}

    def stored(self) -> StoredRuns:
        return {self._key: {command: vars(result) for command, result in self.results.items()}}

    def keep_pass(self) -> None:
        # A masked test id has its token in its former id.
        formers = (former for result in self.results.values() for former in result.former_ids.values())
        if not tokens.find("\0".join(formers)):
            cache.save(self._repo, "passes", self._key, self.stored()[self._key])

    def forget_pass(self) -> None:
        cache.forget(self._repo, "passes", self._key)

    def flakes(self, run: SuiteRun, ignores: list[str], is_settled: bool) -> list[str]:
        """The tests that have both failed and passed on one tree, and that no entry has taken yet.

        This run's failures are remembered if it `is_settled`: the tests saw exactly the tree.
        """
        waiting = (files.read(self._repo.state(_UNLOGGED)) or b"").decode(errors="replace").split("\0")
        found = [*filter(None, waiting), *(test for result in run.results.values() for test in result.flaky)]
        if is_settled:
            before: list[str] = cache.load(self._repo, "failures", self._key) or []
            now = [test for result in run.results.values() for test in result.tests(FAILED)]
            failed = [test for test in dict.fromkeys(before + now) if test not in ignores]
            if failed != before:
                cache.save(self._repo, "failures", self._key, failed)
            found += [
                test
                for test in set(before).difference(now)
                if any((result.outcomes or {}).get(test) == PASSED for result in run.results.values())
            ]
        return sorted(set(found))[:_MOST_FLAKY]

    def flakes_wait(self, tests: list[str]) -> None:
        """A refused commit has no entry, so the next accepted one tells of them."""
        files.write(self._repo.state(_UNLOGGED), "\0".join(tests).encode(errors="replace"))

    def flakes_are_logged(self) -> None:
        files.remove(self._repo.state(_UNLOGGED))
        cache.forget(self._repo, "failures", self._key)
