"""Read JUnit XML as a stream, so that captured output of any size is never held in memory."""

from __future__ import annotations

import itertools
import os
from functools import cache, partial
from xml.parsers import expat

from harness import files
from harness.errors import HarnessError
from harness.model.suite_run import FAILED, PASSED, SKIPPED
from harness.suites.runners.results import SuiteResults

_ROOTS = ("testsuites", "testsuite")
_ELEMENTS = {"failure": FAILED, "error": FAILED, "skipped": SKIPPED}
# Surefire and Gradle put these in a case that failed, and passed when it was run again.
_RETRIED = ("flakyFailure", "flakyError")
# GoogleTest, CTest and Bats-like writers put the outcome in a `status` or `result` attribute.
_WORDS = {
    **dict.fromkeys(("fail", "failed", "failure", "error"), FAILED),
    **dict.fromkeys(("skip", "skipped", "notrun", "disabled", "ignored", "pending", "suppressed"), SKIPPED),
}
# Tests in these files are grouped by titles, which are free text, and not by classes.
_TITLED = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
# Some writers put this in every case.
_PLACEHOLDER = "test"


def reports(path: str) -> list[str]:
    """The report at `path`, or those in the folder there, where a runner may put its own formats too."""
    if not os.path.isdir(path):
        return [path] if os.path.exists(path) else []
    found = [file for file in files.below(f"{path}/") if file.lower().endswith(".xml")]
    return [file for file in found if not _is_other_xml(file)] or found


def _is_other_xml(path: str) -> bool:
    """Whether the file starts as a document of another kind. One that is broken may be a report."""
    tags: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: tags.append(tag)
    try:
        with open(path, "rb") as file:
            while not tags and (chunk := file.read(512)):
                parser.Parse(chunk, False)
    except (expat.ExpatError, ValueError, LookupError):
        pass
    return bool(tags) and tags[0] not in _ROOTS


def read(path: str, root: str, folder: str = "", numbers_namesakes: bool = False) -> SuiteResults:
    """The outcome of each test case in one file, which a command wrote that started in `folder`."""
    parser, reader = expat.ParserCreate(), _Reader(root, folder or root, numbers_namesakes)
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    try:
        with open(path, "rb") as file:
            while chunk := file.read(1 << 20):
                parser.Parse(chunk, False)
            parser.Parse(b"", True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        reason = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        raise HarnessError(
            "report-invalid",
            f"{path}, line {parser.CurrentLineNumber}: the test report is not JUnit XML: {reason}",
            'make the test command write one whole JUnit document in UTF-8 to "$HARNESS_REPORT", '
            "or make that a folder with a file for each",
        ) from None
    return reader.results()


class _Reader:
    def __init__(self, root: str, folder: str, numbers_namesakes: bool) -> None:
        self._root, self._numbers_namesakes = root, numbers_namesakes
        self._place = cache(partial(_place, root, folder))
        self._all, self._suite = SuiteResults(), SuiteResults()
        self._around: list[dict[str, str]] = []  # the attributes of the suites that are open
        self._case = ""
        self._nameless: set[str] = set()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _ROOTS:
            self._around.append(attributes if tag == "testsuite" else {})
        elif not self._around:
            raise ValueError(f"it starts with <{tag}>, not <testsuites> or <testsuite>")
        elif tag == "testcase":
            self._case = self._id(attributes)
            for word in {attributes.get("status", ""), attributes.get("result", "")}:
                self._suite.add(self._case, _WORDS.get(word.lower(), PASSED))
        elif tag in _ELEMENTS and self._case:
            self._suite.add(self._case, _ELEMENTS[tag], attributes.get("message", ""))
        elif _ELEMENTS.get(tag) == FAILED:
            self._suite.broke_off = True
            self._suite.add(_portable(self._around[-1].get("name") or "testsuite", self._root), FAILED)
        elif tag in _RETRIED and self._case:
            self._suite.flaky.append(self._case)

    def end(self, tag: str) -> None:
        if tag == "testcase":
            self._case = ""
        elif tag in _ROOTS:
            self._around.pop()
            # A runner with projects gives each its own suites.
            self._all.include(self._suite)
            self._suite = SuiteResults()

    def results(self) -> SuiteResults:
        # A case with no name stands for a set-up or the like, which proves nothing, and may fail its class.
        for case in self._nameless.difference(self._all.failed()):
            del self._all.outcomes[case]
            self._all.former_ids.pop(case, None)
        return self._all

    def _id(self, case: dict[str, str]) -> str:
        suite, name, classname = self._around[-1], case.get("name", ""), case.get("classname", "")
        given = case.get("file") or classname or suite.get("file") or suite.get("name", "")
        above, place = self._place(given, "file" in case)
        has_group = classname and name and case.get("file") and not _starts_with(name, classname)
        group = _group(place, _portable(classname, self._root)) if has_group else ""
        inner = f"{place}::{group}{name}" if place and name else place or name or "testsuite"
        test = above + inner
        if above or group:
            self._all.former_ids[test] = inner if above else f"{place}::{name}"
        if not name:
            self._nameless.add(test)
        elif self._numbers_namesakes and test in self._suite.outcomes:
            numbered = (f"{test} #{number}" for number in itertools.count(2))
            return next(one for one in numbered if one not in self._suite.outcomes)
        return test


def _place(root: str, folder: str, given: str, is_file: bool) -> tuple[str, str]:
    """The path of the command's folder, if `given` is a file that is counted from there, and the rest."""
    is_there = os.path.isfile(f"{folder}/{given}") or (is_file and not os.path.exists(f"{root}/{given}"))
    is_inner = folder != root and given and not os.path.isabs(given.removeprefix("file://")) and is_there
    return os.path.relpath(folder, root) + "/" if is_inner else "", _portable(given, root)


def _portable(place: str, root: str) -> str:
    """Free of the checkout's own path."""
    place = place.removeprefix("file://").removeprefix("./")
    is_inside = os.path.isabs(place) and os.path.realpath(place).startswith(root + os.sep)
    return os.path.realpath(place)[len(root) + 1 :] if is_inside else place


def _group(file: str, classname: str) -> str:
    """What stands between the file and the name in an id, in the form that the readers of source know."""
    if classname in ("", _PLACEHOLDER) or f"/{file}".endswith(f"/{classname}"):
        return ""
    stem, _, suffix = file.rpartition(".")
    module, parts = _parts(stem or file), _parts(classname)
    if suffix in _TITLED:
        # A title such as "cart" in cart.js is a group like any other.
        return "" if len(parts) > 1 and parts in (module, [*module, suffix]) else f"{classname} > "
    # The module may be counted from a folder above or below the one that the file is counted from.
    for end in range(len(parts), 0, -1):
        shared = min(end, len(module))
        if parts[end - shared : end] == module[-shared:]:
            return "".join(f"{part}::" for part in parts[end:])
    return f"{classname}::"


def _starts_with(name: str, classname: str) -> bool:
    """Whether the name has the classname in it already."""
    return name == classname or (name.startswith(classname) and name[len(classname)] in " .:")


def _parts(path: str) -> list[str]:
    return path.replace("\\", ".").replace("/", ".").split(".")
