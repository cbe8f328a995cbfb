"""The tools. Each calls one method of `Project`, and answers in a few lines of text.

A client puts every schema into every session's context, so the descriptions are short.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jsonschema

from harness.commands import check_text
from harness.commands.feature_text import context_lines, entry_line, next_lines, stored_challenge
from harness.errors import HarnessError, usage_error
from harness.model import entries
from harness.model.text import clip, one_line, some, visible
from harness.project import Project

INSTRUCTIONS = (
    "This project's plan, proof and notes are kept by harness. Call `status` first. Then `start` one feature,"
    " write it with a test that fails without it, call `check`, and then `done`."
    " Never edit the plan by hand."
    " Where an answer names a `harness …` command, use the tool of that name, or else a shell."
)
_MOST_BYTES = 16_000
_MOST_TESTS = 20


class Tool(NamedTuple):
    description: str
    answer: Callable[..., list[str]]
    arguments: dict[str, dict[str, Any]]
    read_only: bool

    @property
    def required(self) -> list[str]:
        """The arguments that its function names, and gives no default."""
        own = inspect.signature(self.answer).parameters
        return [name for name in self.arguments if name in own and own[name].default is own[name].empty]

    @property
    def schema(self) -> dict[str, Any]:
        required = {"required": self.required} if self.required else {}
        return {"type": "object", "properties": self.arguments, **required, "additionalProperties": False}


TOOLS: dict[str, Tool] = {}


def _tool(description: str, read_only: bool = False, **schemas: dict[str, Any]) -> Callable[..., None]:
    """Offer a function as the tool of its name, with a schema for each argument."""
    return lambda answer: TOOLS.update({answer.__name__: Tool(description, answer, schemas, read_only)})


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _texts(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


@_tool(
    "The briefing: the goal, the rules, the next feature and what was learnt. Call it first.", read_only=True
)
def status(project: Project) -> list[str]:
    return project.status().briefing


@_tool(
    "One feature, with its steps, its proof and its recent history.",
    read_only=True,
    feature=_text("Its id, such as F003."),
)
def show(project: Project, feature: str) -> list[str]:
    result = project.show(feature)
    found, evidence = result.feature, result.evidence
    challenge = stored_challenge(result.entries, found.id, found.challenge) if found.challenge else None
    facts = {
        **found.as_json(),
        "waits_for": result.waits_for,
        "blocked": result.block and result.block.body,
        "challenge": challenge and f"{challenge.result}, as {challenge.why}",
        "to_prove_it": challenge and challenge.remedy(found.id),
        "passed_by": found.proof and evidence.proof,
        "tests_on_record": some(evidence.tests, _MOST_TESTS),
        "older_tests": some(evidence.borrowed, _MOST_TESTS),
        "history": [
            " ".join([entry_line(entry), one_line(entry.body, 300)]).rstrip()
            for entry in reversed(result.entries)
        ],
    }
    told = {key: value for key, value in facts.items() if value not in (None, "", [])}
    return [json.dumps(told, ensure_ascii=False)]


@_tool(
    "Find passages in the log, the knowledge file and the plan.",
    read_only=True,
    text=_text("The words to look for."),
    limit={"type": "integer", "minimum": 1, "maximum": 50},
)
def search(project: Project, text: str, limit: int = 8) -> list[str]:
    hits = project.search(text, limit=int(limit)).results
    lines = [f"{hit.source}: {hit.place}".rstrip(": ") + f"\n  {hit.text}" for hit in hits]
    return lines or ["Nothing matches."]


@_tool(
    "Write down what later sessions should know, or ask the owner. The next commit carries it.",
    kind={"type": "string", "enum": [*entries.NOTES, entries.RETIRE]},
    text=_text("The note. For `retire`, the id of the fact that no longer holds."),
    feature=_text("The feature that it is about. Default: the started one."),
    closes=_text("The id of the question that this answers."),
    supersedes=_texts("The ids of facts that no longer hold."),
)
def note(project: Project, kind: str, text: str, **given: Any) -> list[str]:
    noted = project.note(kind, text, **given, as_agent=True)
    return [f"Noted {kind} {noted.id[:6]}. The next commit carries it."]


@_tool(
    "Start a feature, so that commits belong to it, and get its steps.",
    feature=_text("Its id. Default: the next one."),
)
def start(project: Project, feature: str | None = None) -> list[str]:
    result = project.start(feature)
    return [
        *next_lines(result.feature),
        *result.reasons,
        *context_lines(result.context),
        "When a test proves it, call `done`.",
    ]


@_tool(
    "What the tests make of your work so far: broken or weakened tests, and lines that no test holds."
    " Call it before `done`.",
    base=_text("The branch or commit to count from. Default: the started feature's beginning."),
)
def check(project: Project, base: str | None = None) -> list[str]:
    return check_text.text(project.check(base))


@_tool(
    "Mark a feature as passing, stage every change, run the tests and commit."
    " A refusal changes nothing, and gives its fix. Give a trailer that it asks for as an argument.",
    feature=_text("Its id. Default: the started one."),
    message=_text("The commit message."),
    proof=_texts("Only with no test of its own: an older test's id, or 'manual: WHAT WAS CHECKED'."),
    test_change=_text("Only where tests on record must change: why. The owner reads it."),
)
def done(project: Project, **given: Any) -> list[str]:
    result = project.done(**given, as_owner=False)
    return [*[f"New files: {some(result.new_files, 20)}"] * bool(result.new_files), result.summary]


@_tool(
    "Say that a feature cannot be done now, so that the plan moves on. Only the owner can unblock it.",
    feature=_text("Its id."),
    reason=_text("What stands in the way."),
)
def block(project: Project, feature: str, reason: str) -> list[str]:
    result = project.block(feature, reason)
    return [result.summary, *(line for problem in result.problems for line in problem.lines("Warning"))]


def _usage(problem: str, fix: str) -> HarnessError:
    return usage_error(one_line(problem, 300), fix)


def _checked(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Only what the schema names reaches `Project`, which is what keeps `as_owner` out."""
    tool = TOOLS[name]
    takes = ", ".join(key + " (required)" * (key in tool.required) for key in tool.arguments)
    fix = f"`{name}` takes {takes or 'no arguments'}"
    if unknown := [key for key in arguments if key not in tool.arguments]:
        raise _usage(f"`{name}` has no argument {some(unknown)}", fix)
    # Models fill in an argument that they mean to leave out with null or with "".
    given = {
        key: value
        for key, value in arguments.items()
        if value is not None and (value != "" or key in tool.required)
    }
    for error in jsonschema.Draft202012Validator(tool.schema).iter_errors(given):
        raise _usage(": ".join([*map(str, error.path), error.message]), fix)
    return given


def call(project: Project, name: str, arguments: Mapping[str, Any]) -> str:
    if name not in TOOLS:
        raise _usage(f"there is no tool {name!r}", f"the tools are {', '.join(TOOLS)}")
    return clip(visible("\n".join(TOOLS[name].answer(project, **_checked(name, arguments)))), _MOST_BYTES)
