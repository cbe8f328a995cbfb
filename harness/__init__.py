"""A Git-native harness for coding agents. Programs start from `harness.Project`.

Hooks import this package too, so nothing is loaded until a public name, or `__all__`, is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.errors import HarnessError as HarnessError
    from harness.model.entries import Entry as Entry
    from harness.model.events import *  # noqa: F403
    from harness.model.gaps import Gap as Gap
    from harness.model.settings import Criterion as Criterion
    from harness.project import Project as Project
    from harness.results import *  # noqa: F403
    from harness.rules.codes import Refusal as Refusal
    from harness.rules.codes import Violation as Violation


def _public() -> dict[str, type]:
    """Every result and event, and the few other classes that a program meets."""
    from harness import errors

    errors.require_posix()
    from harness import project, results
    from harness.model import entries, events, gaps, settings
    from harness.rules import codes

    classes = [project.Project, errors.HarnessError, codes.Refusal, codes.Violation]
    classes += [entries.Entry, gaps.Gap, settings.Criterion]
    for home in (results, events):
        classes += [one for one in vars(home).values() if getattr(one, "__module__", "") == home.__name__]
    return {one.__name__: one for one in classes if isinstance(one, type) and one is not events.CommandEvent}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(_public())
    if name == "HarnessError":  # It must load where nothing else does, to catch the error that says so.
        from harness.errors import HarnessError

        return HarnessError
    if name[:1].isupper() and (found := _public().get(name)):
        return found
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
