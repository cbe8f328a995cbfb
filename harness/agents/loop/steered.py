"""Bring what the owner says with `harness steer` to the sessions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from harness import files, resources
from harness.agents.loop.state import Run
from harness.model import events
from harness.store import steering
from harness.workflows.overview import Overview


@contextmanager
def hearing(run: Run, feature: str | None, prompt: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The prompt with all that has been said so far, and the variable through which hooks learn the rest."""
    path = steering.new_list(run.steering_folder)
    if said := steering.take_news(path, feature):
        prompt += "\n" + resources.template("run/steering.md", messages=steering.listed(said))
    try:
        yield prompt, {steering.HEARD: path}
    finally:
        run.heard.update(steering.heard(path))
        files.remove(path)


def wind_up(run: Run, view: Overview) -> None:
    """A message ends with the run that heard it. One that none heard waits, while there is work for it."""
    steering.remove_lists(run.steering_folder)
    for one in steering.read(run.steering_folder):
        has_work = view.progress.is_open(one.feature) if one.feature else bool(view.progress.open)
        if one.name not in run.heard:
            run.tell(events.SteeringUnheard(one.text, one.feature, kept=has_work))
        if one.name in run.heard or not has_work:
            steering.remove(run.steering_folder, one)
