"""Turn the plans that people already have into features, phases and goals."""

from harness.importers.plan import ImportedPlan
from harness.importers.reading import adopt_list, read_plan

__all__ = ["ImportedPlan", "adopt_list", "read_plan"]
