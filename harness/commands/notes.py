"""`harness note` and `search`: what a session leaves for later ones, and how they find it."""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing

from harness import files
from harness.commands import live
from harness.commands.project_state import ProjectState
from harness.errors import ENVIRONMENT, USAGE, HarnessError, usage_error
from harness.git.repo import Repo
from harness.model import entries, paths
from harness.model.entries import Entry
from harness.model.text import one_line
from harness.results import Passage
from harness.rules import ownership
from harness.store import working_log

_PASSAGE_SIZE, _EXCERPT_SIZE = 800, 280
# Scripts that put no spaces between words: Thai, kana, Han, and Hangul, whose endings join the word.
_UNSPACED = re.compile(
    "[\u0e00-\u0e7f\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f]+"
)
_SUPERSEDED = " (superseded)"
_TABLE = (
    "CREATE VIRTUAL TABLE passages USING fts5(words, source UNINDEXED, place UNINDEXED, text UNINDEXED,"
    " tokenize='porter unicode61 remove_diacritics 2')"
)
_QUERY = (
    "SELECT source, place, text FROM passages WHERE passages MATCH ?"
    f" ORDER BY place LIKE '%{_SUPERSEDED}', rank, rowid DESC LIMIT ?"
)


def _choices(notes: dict[str, Entry]) -> str:
    shown = [f"{id[:6]} ({one_line(note.text, 50)})" for id, note in list(notes.items())[-5:]]
    return ", ".join(shown) or "there are none"


def _find(notes: dict[str, Entry], start: str, what: str) -> Entry:
    found = [note for id, note in notes.items() if len(start) >= 4 and id.startswith(start.strip("[]"))]
    if len(found) != 1:
        problem = f"{one_line(start, 40)!r} is not the id of one {what}"
        raise HarnessError("unknown-note", problem, f"name one of these: {_choices(notes)}", USAGE)
    return found[0]


def _left_for(view: ProjectState, text: str, feature: str | None) -> list[str]:
    """The features that a `next` note is about: the open ones that it names, or else the one in hand."""
    words = dict.fromkeys(re.findall(r"[^\W\d][\w-]*\d[\w-]*", text[:2000]))
    named = [id for word in words if (id := view.plan.resolve(word)) and view.progress.is_open(id)]
    if feature and view.progress.is_open(feature):
        return list(dict.fromkeys([feature, *named])) if named else []
    return named or ([view.next.id] if view.next else [])


def _signature(repo: Repo, ended: list[Entry], as_agent: bool) -> entries.Fields:
    """An agent that ends a fact or a question is named as such, and may not end what the owner said."""
    if not (as_agent or live.is_under_client() or live.is_runs_agent(repo)):
        return {}
    for fact in filter(ownership.is_owners, ended):
        problem = f"{fact.id[:6]} is the owner's word, which only the owner may supersede"
        raise HarnessError("owner-only", problem, "say why it no longer holds: `harness note question TEXT`")
    return {"by": entries.OTHER}


def _retire(view: ProjectState, text: str, as_agent: bool) -> Entry:
    """End a fact with no new one in its place. `text` is the fact's id, and perhaps a reason."""
    start, *why = text.split(None, 1)
    fact = _find(view.memory.facts, start, "standing fact")
    fields = {"supersedes": [fact.id], "retired": "yes", **_signature(view.repo, [fact], as_agent)}
    entry = entries.new("fact", fact.feature, "\n".join([f"Retired {fact.id[:6]}", *why]), fields)
    working_log.append(view.repo, [entry], view.head.log)
    return entry


def note(
    repo: Repo,
    kind: str,
    text: str,
    about: str | None,
    closes: str | None,
    supersedes: list[str],
    as_agent: bool,
) -> Entry:
    view = ProjectState(repo)
    if not text.strip():
        raise usage_error("the note is empty", f'write it in quotes: `harness note {kind} "TEXT"`')
    if kind == entries.RETIRE:
        return _retire(view, text, as_agent)
    if (closes or supersedes) and kind not in ("fact", "decision", "answer"):
        problem = f"a `{kind}` note can neither close a question nor supersede a fact"
        raise usage_error(problem, "use `answer`, `fact` or `decision`")
    questions = view.memory.questions
    if kind == "answer" and closes is None and questions:
        if len(questions) > 1:
            fix = f"say which with `--closes ID`: {_choices(questions)}"
            raise usage_error(f"{len(questions)} questions are open", fix)
        closes = next(iter(questions))
    ended = [_find(view.memory.facts, start, "standing fact") for start in supersedes]
    fields: entries.Fields = {"supersedes": [fact.id for fact in ended]}
    if ended or closes is not None:
        fields |= _signature(repo, ended, as_agent)
    if closes is not None:
        question = _find(questions, closes, "open question")
        fields |= {"closes": [question.id], "question": one_line(question.text, 200)}
    feature = view.plan.require(about).id if about else view.started
    if kind == "next" and not (about and view.progress.is_open(feature or "")):
        fields["until"] = _left_for(view, text, feature)
    entry = entries.new(kind, feature, text, fields)
    working_log.append(repo, [entry], view.head.log)
    return entry


def _pairs(run: str) -> str:
    """Each character with the next, so that any word is a phrase of tokens, however short it is."""
    return " ".join(run[start : start + 2] for start in range(len(run)))


def _tokens(text: str) -> str:
    return _UNSPACED.sub(lambda run: f" {_pairs(run[0])} ", unicodedata.normalize("NFKC", text))


def _terms(query: str) -> list[str]:
    """The query as FTS5 phrases. Nothing that a user types is FTS5 syntax."""
    query = unicodedata.normalize("NFKC", query)
    words = _UNSPACED.sub(" ", query).replace('"', " ").split()
    terms = [f'"{word}"' for word in words if re.search(r"[^\W_]", word)]
    for run in _UNSPACED.findall(query):
        terms.append(f'"{run}"*' if len(run) == 1 else f'"{_pairs(run).rpartition(" ")[0]}"')
    return terms


def _paragraphs(source: str, text: str) -> Iterator[Passage]:
    heading = ""
    for paragraph in re.split(r"\n\s*\n|\n(?=#)", re.sub(r"(?s)<!--.*?-->", "", text)):
        if paragraph.startswith("#"):
            heading, _, paragraph = paragraph.partition("\n")
        for piece in re.findall(rf"(?s).{{1,{_PASSAGE_SIZE}}}(?:\n|\Z)|[^\n]+", paragraph.strip()):
            yield Passage(source, heading.strip("# \r"), piece.strip())


def _passages(view: ProjectState) -> Iterator[Passage]:
    retired = {id for entry in view.entries for id in entry.names("supersedes")}
    for entry in view.entries:
        place = " ".join(filter(None, [entry.id[:6], entry.time[:10], entry.kind, entry.feature]))
        extra = [entry.fields.get(key, "") for key in ("question", "test-change")]
        yield Passage(
            "log", place + _SUPERSEDED * (entry.id in retired), "\n".join([entry.text, *extra]).strip()
        )
    yield from _paragraphs("log", view.free_text)
    knowledge = files.read(view.repo.path(paths.KNOWLEDGE)) or view.head.read(paths.KNOWLEDGE) or b""
    yield from _paragraphs("knowledge", knowledge.decode("utf-8-sig", "replace"))
    yield from _paragraphs("rules", (view.head.read(paths.RULES) or b"").decode("utf-8-sig", "replace"))
    for feature in view.plan.features():
        more = [line for key in ("steps", "notes", "details") for line in feature.listed(key)]
        yield Passage("plan", feature.id, "\n".join([feature.description, *more]))
    goals = view.goals
    yield Passage("plan", "goals", "\n".join([goals.what, goals.why, *goals.success]))
    for epic in goals.epics.values():
        yield Passage("plan", f"epic {epic.id}", "\n".join([epic.what, epic.why, *epic.success]))
    for phase in goals.phases.values():
        about = [phase.name, phase.purpose, phase.why, *phase.goals, *phase.success_criteria]
        yield Passage("plan", f"phase {phase.id}", "\n".join(about))


def _excerpt(text: str, query: str) -> str:
    places = [text.lower().find(word) for word in query.lower().split()]
    start = max(0, min((place for place in places if place >= 0), default=0) - _EXCERPT_SIZE // 4)
    start = min(start, max(0, len(text) - _EXCERPT_SIZE))
    return ("…" if start else "") + one_line(text[start:], _EXCERPT_SIZE)


def search(view: ProjectState, query: str, limit: int) -> list[Passage]:
    """Passages with every term come before those with only some."""
    terms = _terms(one_line(query))
    if not terms:
        raise usage_error("there is no word to search for", "give a word: `harness search TEXT`")
    shown = ((one.source, one_line(one.place), one_line(one.text)) for one in _passages(view))
    rows = ((_tokens(f"{place} {text}"), source, place, text) for source, place, text in shown if text)
    with closing(sqlite3.connect(":memory:")) as index:
        try:
            index.execute(_TABLE)
        except sqlite3.OperationalError:
            problem = "this Python's SQLite lacks FTS5"
            raise HarnessError("no-fts5", problem, "use a Python that has it", ENVIRONMENT) from None
        index.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
        found = [
            row for joint in (" AND ", " OR ") for row in index.execute(_QUERY, (joint.join(terms), limit))
        ]
    best = list(dict.fromkeys(found))[:limit]
    return [Passage(source, place, _excerpt(text, query)) for source, place, text in best]
