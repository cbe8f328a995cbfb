"""What the user is told when the hooks have been put back."""

from __future__ import annotations

from harness.model.events import Event


class HooksRestored(Event):
    hooks: list[str]

    def render(self) -> str:
        return f"put the gate back into Git's hooks, which had been replaced ({', '.join(self.hooks)})"
