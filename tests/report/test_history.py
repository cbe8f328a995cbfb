import re
import shutil

import pytest

from harness.report import drawings
from harness.report.drawings import Point
from tests.project import LIST, LOG
from tests.report.reading import page_of, progress_of


@pytest.mark.slow
def test_progress_follows_reopens_plan_changes_and_reverts(project):
    project.finish("F001")
    project.finish("F002")
    project.git("revert", "--no-edit", "HEAD")
    project.harness("reopen", "F001", "--reason", "It broke")
    project.harness("plan", "add", "Divide numbers")
    project.harness("plan", "drop", "F003", "--reason", "Unwanted", "--as-owner")
    project.flip("F001", "F002")
    project.commit_ungated("Claim two")
    project.harness("revert")
    assert progress_of(project) == [(0, 3), (1, 3), (2, 3), (1, 3), (0, 3), (0, 4), (0, 3), (2, 3), (0, 3)]


def test_a_merge_is_one_step(project):
    project.git("switch", "-c", "side")
    for id in ("F001", "F002"):
        project.flip(id)
        project.commit_ungated(id)
    project.git("switch", "main")
    project.git("-c", "core.hooksPath=/dev/null", "merge", "--no-ff", "--no-edit", "side")
    assert progress_of(project) == [(0, 3), (2, 3)]


def test_history_from_before_init_counts_and_an_unreadable_list_changes_nothing(repo):
    for text in (
        "{",
        '[{"description": "A", "passes": false}]',
        "[",
        '[{"description": "A", "passes": true}]',
    ):
        repo.write(LIST, text)
        repo.commit("Change the list")
    repo.harness("init")
    assert progress_of(repo) == [(0, 1), (0, 1), (1, 1), (1, 1)]


def test_the_same_state_gives_the_same_bytes_with_or_without_the_cache(project):
    project.finish("F001")
    first = project.harness("report", "-o", "-").stdout
    assert project.harness("report", "-o", "-").stdout == first
    shutil.rmtree(project.path / ".git/harness/cache")
    assert project.harness("report", "-o", "-").stdout == first


@pytest.mark.slow
def test_a_shallow_clone_says_so(project, tmp_path):
    project.finish("F001")
    project.finish("F002")
    clone = project.clone(tmp_path / "clone", "--depth", "2")
    assert progress_of(clone) == [(1, 3), (2, 3)]
    assert "shallow" in page_of(clone)["progress"].text
    assert "shallow" not in page_of(project)["progress"].text


def test_a_commit_that_only_appends_to_the_log_is_a_checkpoint_without_hooks(project):
    project.append(LOG, "A remark\n")
    commit = project.commit_ungated("Remark")
    assert commit[:7] in page_of(project)["checkpoints"].text


def _points(*rows):
    return [Point("0" * 40, seconds, "", None, passing, total, True) for seconds, passing, total in rows]


def test_the_line_steps_at_each_change_and_marks_a_fall():
    drawn = drawings.by_time(_points((0, 0, 4), (100, 2, 4), (150, 2, 4), (200, 1, 2)))
    assert drawn.passing == "M0 100H49V50H98V75H100"
    assert drawn.total == "M0 0H98V50H100"
    assert [(x, y) for x, y, _ in drawn.setbacks] == [(98, 75)]


@pytest.mark.parametrize("times", [[5], [5, 5], [900, 100, 1000], [0, 86400 * 3], [0, 253402300799]])
@pytest.mark.parametrize("total", [1, 7, 20000])
def test_the_chart_stays_in_its_frame_and_never_runs_backwards(times, total):
    points = _points(*((seconds, total, total) for seconds in times))
    for drawn in (drawings.by_time(points), drawings.by_commit(points)):
        assert drawn.xs == sorted(drawn.xs)
        assert all(0 <= float(place) <= 100 for place in re.findall(r"-?[\d.]+", drawn.passing))
        for ticks in (drawn.x_ticks, drawn.y_ticks):
            assert 1 <= len(ticks) == len({label for _, label in ticks}) <= 6
