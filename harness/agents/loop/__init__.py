"""`harness run`: one feature to each fresh agent, until the plan is done. Only the repository is believed."""

from harness.agents.loop.running import run_plan
from harness.agents.loop.state import Options, Run

__all__ = ["Options", "Run", "run_plan"]
