"""`review` against `status`. Both work from the cached memory of the log."""

from tests.benchmarks.figures import ratio
from tests.benchmarks.measuring import medians, seconds


def measure(large):
    """Also in a clone, where every passing feature is made an item by taking its evidence away."""
    project = large.clone(large.path.parent / "large-review")
    project.git("rm", "-rq", ".harness/evidence")
    project.commit_ungated("Forget the evidence")
    project.harness("plan", "commit", "--reason", "Start again", "--as-owner")
    assert project.status()["review"] == large.status()["features"]["passing"]
    for label, one in (("large", large), ("large, all claimed:", project)):
        times = medians(
            15,
            review=lambda one=one: seconds(one, "harness", "review"),
            status=lambda one=one: seconds(one, "harness", "status"),
        )
        ratio(f"{label} review / status", times, "review", "status", 1.5)
