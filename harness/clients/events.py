"""Answer a client's hooks: the briefing, the guard, and the two checks of an agent that stops.

The guard runs before every command of an agent. So what only the other hooks need is imported by them.
"""

from __future__ import annotations

import json
import os
import re
import zlib
from contextlib import suppress

from harness import clients, files, resources
from harness.clients import guard
from harness.clients.contract import Answer, Client, dig, text
from harness.errors import USAGE, HarnessError
from harness.git.repo import Repo
from harness.model import log_text, paths
from harness.model.text import count, shell_word, some
from harness.store import live_run

EVENTS = ("brief", "compact", "rebrief", "guard", "edit", "stop", "check")
# Some clients have no cap of their own, and some reset the flag that tells of an earlier try.
MOST_TIMES_SENT_BACK = 2
_KEPT_CONVERSATIONS = 200
_GAP_SECONDS = 30  # The user is waiting for the answer.
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"


def respond(name: str, event: str, data: bytes) -> Answer | None:
    """What to print for the JSON that the client sent. None lets it go on."""
    if name not in clients.NAMES or event not in EVENTS or not (client := clients.load(name)).has_hooks:
        fix = "run `harness integrate NAME`, or upgrade harness"
        raise HarnessError("unknown-hook", f"there is no hook `{name} {event}`", fix, USAGE)
    try:
        payload = json.loads(data)
    except ValueError as error:
        fix = "this command is for a client's settings, and reads the client's event on stdin"
        raise HarnessError("event-invalid", f"the event is not JSON: {error}", fix, USAGE) from None
    folder = text(payload, "cwd") or os.getcwd()
    if event in ("guard", "edit"):
        said = _denial(event, payload, folder)
    elif event in ("stop", "check") and not _has_stopped_for_good(payload):
        said = None
    else:
        said = _from_project(client, event, payload, folder)
    # What a subagent hears does not reach the agent that started it.
    if not said and event in ("guard", "edit", "stop") and not text(payload, "agent_id"):
        said = _steering(event)
    return client.answer(event, said) if said else client.silence


def _has_stopped_for_good(payload: object) -> bool:
    """Not so if the user has stopped it, its request has failed, or it waits for work in the background."""
    return text(payload, "status") not in ("aborted", "error") and not dig(payload, "background_tasks")


def _denial(event: str, payload: object, folder: str) -> str | None:
    """Each client has its own names for a tool's fields. Cursor's event for the shell has them at its top."""
    tool = dig(payload, "tool_input") or payload
    command = text(tool, "command")
    if event == "guard":
        inner = text(tool, "dir_path") or text(tool, "workdir")
        reason = guard.judge_command(command, os.path.join(folder, inner))
    else:
        written = [text(tool, "file_path"), text(tool, "path"), *re.findall(_PATCHED, command)]
        reason = guard.judge_paths(filter(None, written), folder)
    return reason and resources.template("agents/denied.md", reason=reason)


def _steering(event: str) -> str | None:
    """What the owner has said since the prompt. A hook can only pass it on by holding something back."""
    heard = os.environ.get(live_run.HEARD)
    if not heard or not (news := live_run.take_news(heard, os.environ.get("HARNESS_FEATURE"))):
        return None
    said = resources.template("run/steering.md", messages=live_run.listed_steering(news))
    if event == "stop":
        return f"{said}Then finish."
    return f"{said}This call was held back for it: make it again if it still fits."


class _Conversation:
    """What the hooks remember of one conversation with a client."""

    def __init__(self, repo: Repo, id: str) -> None:
        self._path = repo.state("conversations", f"{zlib.crc32(id.encode(errors='replace')):08x}")
        self.sent_back = 0
        self.old_blocks: list[str] = []
        self.chat_read = 0
        self.is_compacted = False
        self.checked = ["", ""]  # the last tree that was checked, and the last findings
        vars(self).update(files.load(self._path) or {}, _path=self._path)

    def keep(self, **changes: object) -> None:
        vars(self).update(changes)
        files.save(self._path, vars(self))


def _from_project(client: Client, event: str, payload: object, folder: str) -> str | None:
    repo = Repo.find(folder)
    if repo is None:
        return None
    with repo:
        has_plan = os.path.exists(repo.path(paths.CONFIG))
        if has_plan == (event == "check") or _is_heard_twice(client, payload, repo):
            return None
        if event == "check":
            return _findings(repo)
        conversation = _Conversation(repo, text(payload, "session_id") or text(payload, "conversation_id"))
        if event == "stop":
            return _reason_to_go_on(repo, conversation)
        if event == "brief":
            return _briefing(repo, conversation, text(payload, "source") or "startup")
        if event == "compact":
            # The answer to this event cannot reach the model, so the next `rebrief` makes up for it.
            conversation.keep(is_compacted=True)
        elif _was_compacted(client, conversation, text(payload, "transcript_path")):
            return _briefing(repo, conversation, "compact")
    return None


def _is_heard_twice(client: Client, payload: object, repo: Repo) -> bool:
    """Cursor runs Claude Code's hooks beside its own. Then only its own answer."""
    if not text(payload, "cursor_version") or client is clients.load("cursor"):
        return False
    hooks = clients.load("cursor").check_parts[0]
    return hooks.is_in((files.read(repo.path(hooks.path)) or b"").decode(errors="replace"))


def _was_compacted(client: Client, conversation: _Conversation, chat: str) -> bool:
    if conversation.is_compacted:
        conversation.keep(is_compacted=False)
        return True
    if not os.path.isfile(chat):
        return False
    with open(chat, "rb") as file:
        file.seek(min(conversation.chat_read, os.path.getsize(chat)))
        compactions = sum(map(client.shows_compaction, file))
        conversation.keep(chat_read=file.tell())
    return compactions > 0


def _briefing(repo: Repo, conversation: _Conversation, source: str) -> str | None:
    from harness.commands import live
    from harness.commands.briefing import render
    from harness.commands.project_state import ProjectState

    if source != "compact":
        with suppress(HarnessError, OSError):
            conversation.keep(old_blocks=list(ProjectState(repo).progress.blocks))
            for path in files.oldest(repo.state("conversations"), _KEPT_CONVERSATIONS):
                files.remove(path)
    if source == "startup" and live.in_a_run():
        return None  # The run's prompt has the briefing already.
    try:
        return render(ProjectState(repo))
    except HarnessError as error:
        # A broken list or config is the first thing that the agent should hear of.
        return error.render()


def _reason_to_go_on(repo: Repo, conversation: _Conversation) -> str | None:
    """An agent that stops with work or notes uncommitted is sent back."""
    from harness.commands import live
    from harness.commands.project_state import ProjectState
    from harness.store import working_log

    assigned = os.environ.get("HARNESS_FEATURE")
    if live.in_a_run() and not assigned:
        return None  # What a planner or an examiner writes is for the run to commit.
    state = ProjectState(repo)
    # Only the owner can commit the protected files.
    work = [path for path in state.dirty if path not in (*paths.OWNERS, paths.LOG)]
    free_text = log_text.surplus(working_log.read(repo) or b"", state.head.log).strip()
    notes = len(state.uncommitted_notes) or int(bool(free_text))
    if not work and not notes:
        if conversation.sent_back:
            conversation.keep(sent_back=0)
        return None
    feature, blocks = assigned or state.started, state.progress.blocks
    gave_up = feature in blocks if feature else bool(set(blocks) - set(conversation.old_blocks))
    if gave_up or conversation.sent_back >= MOST_TIMES_SENT_BACK:
        return None
    # If this cannot be saved the hook fails and the agent may stop, which beats an endless loop.
    conversation.keep(sent_back=conversation.sent_back + 1)
    what = "; ".join([some(work)] * bool(work) + [count(notes, "note")] * bool(notes))
    return resources.template("agents/unfinished.md", what=what, feature=shell_word(feature or "ID"))


def _findings(repo: Repo) -> str | None:
    """What `harness check` finds. No conversation hears the same twice, nor is sent back twice in a row."""
    from harness.commands import check, check_text, verify
    from harness.commands.project_state import ProjectState
    from harness.gate import locks

    state, memory = ProjectState(repo), _Conversation(repo, "of any client")
    with locks.gate(repo):
        tree = verify.with_work(state.head, state.dirty).tree
    (last_tree, last_said), was_sent_back = memory.checked, memory.sent_back
    memory.keep(checked=[tree, last_said], sent_back=0)
    if was_sent_back or tree == last_tree:
        return None
    try:
        result = check.check(repo, None, None, _GAP_SECONDS)
    except HarnessError:
        return None  # Nothing has changed, or the tests cannot be run. Neither is the agent's to mend.
    findings = "\n".join(check_text.text(result))
    # Counts, times and line numbers change while the findings stay the same.
    if result.is_clean or (said := re.sub(r"\d+", "", findings.rpartition("\n")[0])) == last_said:
        return None
    memory.keep(checked=[tree, said], sent_back=1)
    return resources.template("agents/findings.md", findings=findings)
