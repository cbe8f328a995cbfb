"""aider. It prints plain text, and exits 0 even where no request went through."""

from __future__ import annotations

import json
import re
from typing import Any

import yaml

from harness import resources
from harness.clients.contract import Client, Launch, LaunchRequest, Part, SessionOutcome, Transcript
from harness.clients.parts import Block, with_block, without_block

_SIZE = r"(\d+(?:\.\d+)?)(k?)"
_USAGE = re.compile(rf"^Tokens: {_SIZE} sent,.* {_SIZE} received\.", re.M)
_COST = re.compile(r"Cost: \$[\d.]+\s+message,\s+\$(\d+(?:\.\d+)?)\s+session\.")
_ERROR = re.compile(r"^litellm\.\w+: ", re.M)
_BLOCK = re.compile(r"^# harness: begin\b.*?^# harness: end(?=\r?$)", re.M | re.S)
_SET_ASIDE = "# harness: was: "
_INSTRUCTIONS = "AGENTS.md"

# Even with --yes-always it declines every shell command. It edits, and the run commits.
_ONLY_EDITS = "--no-auto-commits --no-dirty-commits --git-commit-verify --no-suggest-shell-commands".split()
_PLAIN = "--no-pretty --no-stream --no-fancy-input".split()
# It would say yes to all of these too.
_OFFLINE = (
    "--no-analytics --no-check-update --no-show-release-notes --no-detect-urls --no-show-model-warnings"
).split()


class _Settings(Part):
    """A setting of the user's that must change is commented out, so that it can come back."""

    def is_in(self, text: str) -> bool:
        return bool(_BLOCK.search(text))

    def add(self, text: str) -> str:
        settings = self._read(text)
        changes = self._changes(settings)
        if not changes:
            return text
        lines = "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in changes.items())
        new = with_block(_set_aside(text, changes), self.ours.replace("{{settings}}", lines))
        try:
            fits = not self.is_in(text) and yaml.safe_load(new) == {**settings, **changes}
        except yaml.YAMLError:
            fits = False
        if not fits:
            wanted = "` and `".join(lines.splitlines())
            raise self.broken("harness cannot add to it as it is laid out", f"set `{wanted}` in it")
        return new

    def strip(self, text: str, before: str) -> str:
        match = _BLOCK.search(text)
        if match is None:
            return text
        restored = re.sub(f"(?m)^(\ufeff?){_SET_ASIDE}", r"\1", without_block(text, *match.span()))
        settings = self._read(restored)
        # Otherwise the user has set something inside our block.
        if {**settings, **self._changes(settings)} != self._read(text):
            return text
        return restored

    def _changes(self, settings: dict[str, Any]) -> dict[str, Any]:
        listed = settings.get("read") or []
        read = [listed] if isinstance(listed, str) else listed
        if not isinstance(read, list) or not all(isinstance(name, str) for name in read):
            raise self.broken("`read` must be a file name or a list of them")
        changes: dict[str, Any] = {} if _INSTRUCTIONS in read else {"read": [*read, _INSTRUCTIONS]}
        # Without this aider commits with --no-verify.
        if settings.get("git-commit-verify") is not True:
            changes["git-commit-verify"] = True
        return changes

    def _read(self, text: str) -> dict[str, Any]:
        try:
            settings = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            raise self.broken(f"line {mark.line + 1}: {problem}" if mark else problem) from None
        if settings is not None and not isinstance(settings, dict):
            raise self.broken("the settings must be a mapping")
        return settings or {}


def _set_aside(text: str, keys: dict[str, Any]) -> str:
    root = yaml.compose(text, yaml.SafeLoader)
    lines = text.split("\n")
    for key, value in root.value if isinstance(root, yaml.MappingNode) else []:
        if key.value in keys:
            # A block list ends where the next key starts.
            is_block = isinstance(value, yaml.SequenceNode) and not value.flow_style
            last = value.value[-1] if is_block else value
            for number in range(key.start_mark.line, min(last.end_mark.line + 1, len(lines))):
                lines[number] = re.sub("^\ufeff?", lambda mark: mark[0] + _SET_ASIDE, lines[number])
    return "\n".join(lines)


class Aider(Client):
    parts = (
        _Settings(".aider.conf.yml", "aider.yml"),
        Block(".gitignore", "aider.gitignore", r"^!/?\.aider\.conf\.yml\s*$"),
    )
    has_hooks = False
    next_step = "Take a feature with `harness start` before aider commits, so that its commits name one."

    def launch(self, request: LaunchRequest) -> Launch:
        consent = request.consent("aider", "--yes-always", "--yes")
        argv = [
            "aider",
            *consent,
            *_ONLY_EDITS,
            *_PLAIN,
            *_OFFLINE,
            "--message-file",
            "/dev/stdin",
            *request.extra,
        ]
        prompt = f"{request.prompt}\n\n{resources.template('agents/aider-run.md')}"
        # No flag stops it from opening the pages that its errors name, so its browser does nothing.
        return Launch(argv, {"BROWSER": "true"}, prompt)

    def read(self, transcript: Transcript) -> SessionOutcome:
        output = "\n".join(transcript.lines)
        usages, costs = list(_USAGE.finditer(output)), _COST.findall(output)
        # Each answer ends with a line of usage, so what follows the last one is not the model's.
        closing = output[usages[-1].end() :].partition("\n")[2] if usages else output
        transcript.closing_lines = closing.split("\n")
        errors = list(_ERROR.finditer(closing))
        sizes = [size for usage in usages for size in (usage.group(1, 2), usage.group(3, 4))]
        tokens = sum(float(size) * (1000 if unit else 1) for size, unit in sizes)
        return SessionOutcome(
            answered=bool(usages),
            message=closing[errors[-1].start() :][:2000] if errors else "",
            cost_usd=float(costs[-1]) if costs else None,
            tokens=round(tokens) if usages else None,
        )


CLIENT = Aider()
