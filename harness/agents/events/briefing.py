"""Give the briefing to a context that is new, or that has just been compacted."""

from __future__ import annotations

import os
from contextlib import suppress

from harness.agents.events.session import Session
from harness.errors import HarnessError
from harness.git.repo import Repo

# Gemini CLI has no event after it compacts, but it writes this turn to its transcript. Inside a tool's
# output the quotes would be escaped.
_COMPACTED = b'"Got it. Thanks for the additional context!"'


def at_start(repo: Repo, session: Session, source: str) -> str | None:
    from harness.workflows.overview import Overview

    if source != "compact":
        with suppress(HarnessError, OSError):
            session.old_blocks = list(Overview(repo).progress.blocks)
            session.save()
            session.forget_old_ones()
    # The prompt of `harness run` has the briefing already.
    return None if source == "startup" and os.environ.get("HARNESS_RUN") else _text(repo)


def if_compacted(repo: Repo, session: Session, transcript_path: str) -> str | None:
    if not os.path.isfile(transcript_path):
        return None
    with open(transcript_path, "rb") as file:
        file.seek(min(session.transcript_read, os.path.getsize(transcript_path)))
        compactions = sum(_COMPACTED in line for line in file)
        session.transcript_read = file.tell()
    session.save()
    return _text(repo) if compactions else None


def _text(repo: Repo) -> str:
    from harness.workflows.briefing import text
    from harness.workflows.overview import Overview

    try:
        return text.render(Overview(repo))
    except HarnessError as error:
        # A broken list or config is the first thing that the agent should hear of.
        return error.render()
