"""`harness report`: draw the project, and put the pages on disk without losing what a person wrote.

Each page ends with a checksum of its text, and a picture has one in its name. Only a file whose checksum
still holds is replaced or removed.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping

from harness import files
from harness.errors import HarnessError, usage_error
from harness.git.repo import Repo
from harness.model.text import shell_word
from harness.report import pages, pull_request
from harness.report.content import ProgressReport
from harness.results import WrittenReport

_COMMENT = b"<!-- written by harness report: %s -->"
# For Markdown that may hold no HTML: the definition of a link that nothing uses is not shown either.
_DEFINITION = b"[written by harness report: %s]: ."
_SEAL = re.compile(rb"(?:<!-- |\[)written by harness report: ([0-9a-f]{16})(?: -->|\]: \.)")
_DEFAULT_NAMES = {"html": "report.html", "md": "report", "pr": "pull-request.md"}
# The pages that come and go with the plan. A copy that a person saved under another name is theirs.
_PHASE_PAGE = re.compile(r"phase-\d+(-[\w-]+)?\.md|no-phase\.md")
_PICTURE = re.compile(r"picture-([0-9a-f]{16})\.[a-z]+")


def write(repo: Repo, form: str, output: str | None, since: str | None = None) -> WrittenReport:
    _check_options(form, output, since)
    path = output or repo.state(_DEFAULT_NAMES[form])
    if form == "md":
        return _write_folder(path, pages.render_markdown(ProgressReport(repo)))
    if form == "pr":
        text = pull_request.describe(repo, since)
        if output == "-":
            return WrittenReport(form, output, text=text)
        return _write_file(form, path, sealed(text, _DEFINITION))
    html = sealed(pages.render_html(ProgressReport(repo)))
    return WrittenReport(form, path, html=html) if output == "-" else _write_file(form, path, html)


def _check_options(form: str, output: str | None, since: str | None) -> None:
    if since is not None and form != "pr":
        raise usage_error("`--since` is only for `--format pr`", "add that, or leave it out")
    if output == "":
        raise usage_error("`-o` names no path", "give a path, or leave `-o` out")
    if output == "-" and form == "md":
        raise usage_error("the Markdown report is a folder, and cannot be printed", "name one: `-o FOLDER`")
    if output and form == "html" and output.lower().endswith(".md"):
        fix = f"for a folder of Markdown pages, run `harness report --format md -o {shell_word(output[:-3])}`"
        raise usage_error(f"{output} would hold HTML", fix)


def _write_file(form: str, path: str, data: bytes) -> WrittenReport:
    if os.path.isdir(path) or path.endswith("/"):
        path = os.path.join(path, _DEFAULT_NAMES[form])
    path = os.path.abspath(path)
    if objection := _objection(path):
        raise _refusal(path, objection)
    files.write(path, data)
    return WrittenReport(form, path, [path])


def _write_folder(folder: str, contents: Mapping[str, str | bytes]) -> WrittenReport:
    """A picture is given as bytes, and a page as text."""
    folder = os.path.abspath(folder)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise _refusal(folder, "is not a folder")
    texts = {os.path.join(folder, name): text for name, text in contents.items()}
    for path in texts:
        if objection := "is a link" if os.path.islink(path) else _objection(path):
            raise _refusal(path, objection)
    for path, text in texts.items():
        files.write(path, text if isinstance(text, bytes) else sealed(text))
    others = (os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name not in contents)
    stale = list(filter(_is_earlier_page, others))
    for path in stale:
        files.remove(path)
    return WrittenReport("md", folder, list(texts), stale)


def sealed(text: str, seal: bytes = _COMMENT) -> bytes:
    data = text.rstrip().encode()
    return b"%s\n\n%s\n" % (data, seal % _checksum(data))


def _checksum(data: bytes) -> bytes:
    """Without white space, so that a committed report is still one after Git has changed its line endings."""
    return hashlib.sha256(data.translate(None, b" \t\n\r\v\f")).hexdigest()[:16].encode()


def _objection(path: str) -> str | None:
    """Why the path may not be replaced."""
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        return "is not a plain file"
    data = files.read(path) or b""
    if named := _PICTURE.fullmatch(os.path.basename(path)):
        intact = hashlib.sha256(data).hexdigest().startswith(named[1])
        return None if intact else "is a picture that has been edited since"
    seals = list(_SEAL.finditer(data))
    if not seals:
        return "is not an earlier report" if data else None
    seal = seals[-1]  # the log's free text may quote another
    intact = seal[1] == _checksum(data[: seal.start()] + data[seal.end() :])
    return None if intact else "is a report that has been edited since"


def _is_earlier_page(path: str) -> bool:
    name = os.path.basename(path)
    if os.path.islink(path) or not (_PHASE_PAGE.fullmatch(name) or _PICTURE.fullmatch(name)):
        return False
    return _objection(path) is None and os.path.getsize(path) > 0


def _refusal(path: str, objection: str) -> HarnessError:
    fix = f"name another place with `-o PATH`, or move {shell_word(path)} away"
    return HarnessError("output-exists", f"{path} {objection}, so nothing was written", fix)
