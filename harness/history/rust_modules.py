"""Find the file that holds a Rust test. Its id names only the root of its crate, and its modules."""

from __future__ import annotations

from harness.model.record import PROOF
from harness.rules.test_facts import Weakening
from harness.store.snapshot import Snapshot


def located(snapshot: Snapshot, test: str) -> str:
    """The id, with the file of the test's own module in place of the root."""
    path, _, name = test.partition("::")
    if not path.endswith(".rs"):
        return test
    folder = path[: path.rfind("/") + 1]
    for module in name.split("::")[:-1]:
        folder += module.removeprefix("r#")
        path = next((file for file in (f"{folder}.rs", f"{folder}/mod.rs") if snapshot.blob_id(file)), path)
        folder += "/"
    return f"{path}::{name}"


class Locations:
    """Turns ids into located ones for a comparison, and its findings back."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def of(self, snapshot: Snapshot, test: str) -> str:
        self._ids[place := located(snapshot, test)] = test
        return place

    def view(self, snapshot: Snapshot) -> Snapshot:
        def line(text: str) -> str:
            kind, _, test = text.partition(" ")
            return text if text.startswith(PROOF) else f"{kind} {self.of(snapshot, test)}"

        return snapshot.seeing(
            {owner: frozenset(map(line, lines)) for owner, lines in snapshot.record.items()}
        )

    def restored(self, found: Weakening) -> Weakening:
        def id(test: str) -> str:
            return self._ids.get(test, test)

        return found.replace(
            assertions={
                owner: {id(t): how for t, how in tests.items()} for owner, tests in found.assertions.items()
            },
            unowned={id(test): how for test, how in found.unowned.items()},
            emptied={owner: [*map(id, tests)] for owner, tests in found.emptied.items()},
            heirs={
                owner: {id(t): [*map(id, new)] for t, new in moves.items()}
                for owner, moves in found.heirs.items()
            },
            edited=found.edited
            | {
                test.partition("::")[0]
                for place, test in self._ids.items()
                if place.partition("::")[0] in found.edited
            },
        )
