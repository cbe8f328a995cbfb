"""A Git-native harness for coding agents. Programs start from `harness.Project`.

Hooks import this package too, so each name is loaded only when it is first used.
"""

# ruff: noqa: F405
TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.errors import HarnessError
    from harness.model.entries import Entry
    from harness.model.events import *  # noqa: F403
    from harness.model.gaps import Gap
    from harness.model.settings import Criterion
    from harness.project import Project
    from harness.results import *  # noqa: F403
    from harness.rules.codes import Refusal, Violation

__all__ = [
    "AgentSession",
    "Audit",
    "AuditFinding",
    "AuditedTestChange",
    "BranchStarted",
    "ChallengeResult",
    "ChallengeStarted",
    "Challenged",
    "Checked",
    "CheckedTests",
    "Checkpoint",
    "Checkpoints",
    "CiJob",
    "CommandEnded",
    "CommandRunning",
    "CommandStarted",
    "Committed",
    "ContextOutput",
    "Criterion",
    "Demo",
    "DemoStep",
    "Diagnosis",
    "DoctorCheck",
    "Done",
    "Entry",
    "EpicInfo",
    "Event",
    "Evidence",
    "FeatureCounts",
    "FeatureDetails",
    "FeatureInfo",
    "FeatureList",
    "FilesShelved",
    "FirstRun",
    "Gap",
    "HarnessError",
    "HarnessSetUp",
    "Head",
    "HooksRestored",
    "Initialised",
    "Installed",
    "Integrated",
    "LeftoverSaved",
    "LiveRun",
    "Log",
    "LoggedTestChange",
    "Note",
    "Noted",
    "NoticeFailed",
    "PaidUsage",
    "Passage",
    "Passages",
    "PhaseInfo",
    "PlanChanged",
    "Problem",
    "Project",
    "Proposed",
    "Recorded",
    "Refusal",
    "Result",
    "RetestStarted",
    "Reverted",
    "Review",
    "ReviewItem",
    "Reviewed",
    "RunSummary",
    "SessionEnded",
    "SessionStarted",
    "Started",
    "Status",
    "StatusCheck",
    "Steered",
    "SteeringUnheard",
    "StopAsked",
    "Stopping",
    "TestFinding",
    "ToPush",
    "Unblocked",
    "Undone",
    "Uninstalled",
    "Verified",
    "Violation",
    "Waiting",
    "WaitingForTurn",
    "WorkPutAside",
    "WrittenReport",
]
_HOMES = ("results", "model.events", "rules.codes", "project")


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    from importlib import import_module

    from harness import errors

    if name == "HarnessError":
        return errors.HarnessError
    errors.require_posix()
    homes = (import_module(f"harness.{home}") for home in _HOMES)
    return next(getattr(home, name) for home in homes if hasattr(home, name))
