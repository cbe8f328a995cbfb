"""Follow tests from one tree to the next: where each has gone, what it has lost, and what it rests on.

Every commit loads this, but only one that changes a test needs the readers of assertions, so those load late.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from harness.git import trees
from harness.git.trees import Tree
from harness.model import log_text
from harness.model.suite_run import PASSED, file_of, name_of
from harness.model.tests import is_runner_setting, is_test_material, paired, row_of, stem_of, title_of
from harness.proof import assertions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.proof.assertions.likeness import Leeway
    from harness.proof.assertions.succession import Succession

_FOLDER_WIDE = ("conftest.py", "__init__.py")


def located(tree: Tree, test: str) -> str:
    """The id, with the file of the test's own module in place of the root."""
    path, _, name = test.partition("::")
    if not path.endswith(".rs"):
        return test
    folder = path[: path.rfind("/") + 1]
    for module in name.split("::")[:-1]:
        folder += module.removeprefix("r#")
        path = next((file for file in (f"{folder}.rs", f"{folder}/mod.rs") if tree.blob_id(file)), path)
        folder += "/"
    return f"{path}::{name}"


def by_file(tests: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for test in tests:
        path, _, name = test.partition("::")
        found.setdefault(path, []).append(name)
    return found


def hollow(tree: Tree, tests: list[str]) -> set[str]:
    """The tests that cannot fail."""
    ids = {located(tree, test): test for test in tests}
    return {
        ids[f"{path}::{name}"]
        for path, names in by_file(list(ids)).items()
        if (source := tree.read(path)) is not None
        for name in assertions.empty(path, source, names)
    }


def moves_between(
    baseline: Tree,
    result: Tree,
    changed: list[str],
    owners: dict[str, list[str]],
    passing: list[str] | None,
) -> Succession:
    """`owners` and `passing` have the old and the new tests of the `changed` files."""
    from harness.proof.assertions.succession import follow

    held = set(map(file_of, owners))
    offering = held | set(filter(is_test_material, changed) if passing is None else map(file_of, passing))
    old, new = _sources(baseline, held), _sources(result, offering)
    found = follow(old, new, owners, passing, lambda: _leeway(baseline, result, changed))
    _follow_unread(found, baseline, result, owners, passing)
    return found


def namesakes(tests: list[str], outcomes: dict[str, str], changed: set[str]) -> set[str]:
    """The passing tests of other files that have the title of one of these which is gone.

    A move may take two commits: one copies the test, and the next deletes the original.
    """
    titles = {title_of(test) for test in tests if test not in outcomes}
    elsewhere = (test for test, how in outcomes.items() if how == PASSED and file_of(test) not in changed)
    return {test for test in elsewhere if title_of(test) in titles} if titles else set()


def differing(baseline: Tree, result: Tree, tests: list[str]) -> set[str]:
    """The tests whose steps or assertions differ. One that cannot be read differs if its file may."""
    from harness.proof.assertions.cases import Cases
    from harness.proof.assertions.likeness import Fingerprints, Leeway

    difference = trees.difference(result.repo.objects, baseline.tree, result.tree)
    edited, named = {path for path, (old, _) in difference.items() if old}, set(map(file_of, tests))
    files = named & edited
    if any(is_test_material(path) and not assertions.compares(path) for path in edited - named):
        # An id may name a build file or a class, and then any such file may be the test's source.
        files |= {path for path in named if not assertions.compares(path)}
    versions, prints = [Cases(_sources(side, files)) for side in (baseline, result)], Fingerprints(Leeway())

    def content(cases: Cases, test: str) -> list[int]:
        cases.add(test)
        case = cases.of.get(test)
        if case is None:
            return []
        facts = case.facts(prints)
        return [number for fact in facts for number in (fact.exact, fact.setting, len(fact.check.guards))]

    def is_same(test: str) -> bool:
        old, new = (content(cases, test) for cases in versions)
        return bool(old) and old == new

    return {test for test in tests if file_of(test) in files and not is_same(test)}


def _sources(tree: Tree, files: set[str]) -> dict[str, bytes]:
    return {
        path: source for path in sorted(files) if assertions.compares(path) and (source := tree.read(path))
    }


def _leeway(baseline: Tree, result: Tree, changed: list[str]) -> Leeway:
    from harness.proof.assertions.cases import places
    from harness.proof.assertions.likeness import Leeway
    from harness.proof.assertions.support import defined, superseded, words

    found, before, after = Leeway(), Counter[str](), Counter[str]()
    product = {path for path in changed if assertions.compares(path) and not is_test_material(path)}
    for path in filter(assertions.compares, changed):
        sources = [side.read(path) or b"" for side in (baseline, result)]
        was, now = (Counter(words(source)) for source in sources)
        had, has = map(defined, sources)
        if path in product:
            before.update(was)
            after.update(now)
            found.written |= has - had
            for place in places(tuple(path.split("/"))):
                found.given_up.setdefault(place, set()).update(was.keys() - now.keys(), had - has)
            continue
        found.own_dropped |= had - has
        found.own_coined |= has - had
        if any(word.startswith(("assert", "expect")) for word in now):
            for word in now.keys() - was.keys():
                found.helpers.setdefault(word, set()).add(path)
    # A test file that merely calls the product under a name is no helper.
    found.helpers = {word: files for word, files in found.helpers.items() if word not in after}
    # An old name often stays in a place or two, as a deprecated alias.
    found.dropped = {word for word, uses in before.items() if after[word] * 2 <= uses}
    found.coined = after.keys() - before.keys()
    old, new = ([side.read(path) or b"" for path in product] for side in (baseline, result))
    found.dropped |= superseded(old, new, found.coined)
    return found


def _follow_unread(
    found: Succession,
    baseline: Tree,
    result: Tree,
    owners: dict[str, list[str]],
    passing: list[str] | None,
) -> None:
    """Tests whose assertions cannot be read, such as doctests, are followed by their ids and their files."""
    if not found.unread:
        return
    lost_lines = {
        path: len(log_text.surplus(baseline.read(path) or b"", result.read(path) or b"").strip().splitlines())
        for path in set(map(file_of, found.unread))
    }
    running = set(found.unread if passing is None else passing)
    found.doubtful.update(
        test
        for test in found.unread
        if test in running and lost_lines[file_of(test)] and not assertions.compares(file_of(test))
    )
    gone = [test for test in found.unread if test not in running]
    taken = {heir for heirs in found.heirs.values() for heir in heirs}
    fresh = [test for test in passing or [] if test not in owners and test not in taken]
    counts = Counter(map(file_of, gone))
    old_blobs = {path: baseline.blob_id(path) for path in counts}
    blobs = {path: result.blob_id(path) for path in set(map(file_of, fresh))}

    def content(test: str) -> object:
        return (old_blobs if test in owners else blobs)[file_of(test)]

    def renamed_in(test: str) -> str:
        # If more lines went than name the tests, a test was deleted and not renamed.
        path = file_of(test)
        return path if not is_test_material(path) or lost_lines.get(path, 0) <= counts[path] else test

    sure = paired(
        gone,
        fresh,
        lambda test: (content(test), name_of(test)),
        content,
        lambda test: (renamed_in(test), stem_of(test)),
    )
    taken = set(sure.values())
    unsure = paired(
        (test for test in gone if test not in sure),
        (test for test in fresh if test not in taken),
        name_of,
        lambda test: (title_of(test).rpartition(".")[2], row_of(test)),
        renamed_in,
    )
    found.heirs.update((test, [heir]) for test, heir in (sure | unsure).items())
    found.doubtful.update(unsure)
    found.gone.update(test for test in gone if test not in found.heirs)


def touched_support(baseline: Tree, result: Tree, changed: list[str], test_files: set[str]) -> set[str]:
    """Those of the `test_files` that may rest on what the `changed` files have lost."""
    arrived = {result.blob_id(path) for path in changed if not baseline.blob_id(path)}
    found: set[str] = set()
    sources: dict[str, bytes] = {}
    for path in changed:
        is_moved = not result.blob_id(path) and baseline.blob_id(path) in arrived
        if found == test_files or is_moved or _is_harmless(path, baseline.read(path), result.read(path)):
            continue
        folder, _, name = path.rpartition("/")
        if name in _FOLDER_WIDE or is_runner_setting(path):
            found |= _below(folder, test_files)
            continue
        sources = sources or {file: baseline.read(file) or b"" for file in test_files}
        found |= _users(path, sources)
    return found


def resting_on_grown_data(
    baseline: Tree, result: Tree, changed: Iterable[str], test_files: set[str]
) -> set[str]:
    """A snapshot that only gains lines has changed too, which shows as a loss on the way back."""
    data = [path for path in changed if is_test_material(path) and not assertions.compares(path)]
    return touched_support(result, baseline, list(filter(baseline.item, data)), test_files)


def _is_harmless(path: str, old: bytes | None, new: bytes | None) -> bool:
    from harness.proof.assertions import support

    if is_runner_setting(path):
        return support.runner_settings(path, old or b"") == support.runner_settings(path, new or b"")
    if old is None and path.rpartition("/")[2] != "conftest.py":
        return True
    return support.only_adds(path, old or b"", new or b"")


def _below(folder: str, files: set[str]) -> set[str]:
    return {file for file in files if not folder or file.startswith(folder + "/")}


def _users(path: str, sources: dict[str, bytes]) -> set[str]:
    """The test files that name it, or that it is named after. Failing that, the nearest ones."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0] or name
    word = stem.encode(errors="replace")
    found = {
        file
        for file, source in sources.items()
        if word in source or file.rpartition("/")[2].partition(".")[0] == stem
    }
    # It may be read by a name that is worked out, or through another helper.
    while not found and sources:
        found, folder = _below(folder, set(sources)), folder.rpartition("/")[0]
    return found
