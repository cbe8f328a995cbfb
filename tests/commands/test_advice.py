"""Each command that a `fix:` line or the briefing offers works when it is typed as it stands."""

import re
import shlex

import pytest

from harness.rules import ownership
from tests.project import CONFIG, LIST

WORDS = {"R": "Because", "MSG": "Work", "TEXT": "Words", "ID": "F001", "PATH": "app.txt", "FILE": "app.txt"}
WORDS |= {"TEST_ID": "checks/base.sh::base", "BRANCH": "main", "NAME": "claude", "REV": "HEAD"}
DROP = "harness plan drop F001 --reason Later --as-owner"
DONE = "harness done F001 --proof manual:looked"
DROP_OTHERS = "for id in F002 F003; do harness plan drop $id --reason Later --as-owner; done"
UNGATED = "git -c core.hooksPath=/dev/null commit -qam Edit"
MERGING = (
    f"git switch -qc side; echo x >app.txt; {UNGATED}; git switch -q main; git merge --no-ff --no-commit side"
)
CONFLICT = f"git switch -qc side; echo x >app.txt; {UNGATED}; git switch -q main; echo y >app.txt; {UNGATED}"
CONFLICT, PICKING = (f"{CONFLICT}; ! git {verb} side" for verb in ("merge", "cherry-pick"))
POPPING = f"echo x >app.txt; git stash; echo y >app.txt; {UNGATED}; ! git stash pop"
BUILD = "mkdir -p src; echo done >src/F001.txt; echo 'grep -q done src/F001.txt' >checks/F001.sh; git add -A"
OWN_TEST = "cp checks/F001.sh checks/own.sh; git add -A; git commit -m 'F001: test it'"
FLIP = f"sed -i '0,/false/s//true/' {LIST}"
WORK_ON_F001 = "echo x >app.txt; git commit -qam Begin --trailer 'Feature: F001'"
THEIRS = f"echo x >app.txt; {UNGATED} --author 'Other <other@example.invalid>'"


def type_in(project, line, code=0):
    """As the owner, at a terminal. The `harness` commands run in a fork, which is quicker than a shell."""
    if not line.startswith("harness ") or re.search("&&|;|>", line):
        return project.run("sh", "-ec", line, code=code).text
    words = shlex.split(line)
    is_owners = line.removeprefix("harness ").startswith(ownership.OWNERS) and "--propose" not in words
    return project.run(*words, *["--as-owner"] * (is_owners and "--as-owner" not in words), code=code).text


def offered(said, start):
    """The first thing in backquotes that starts so, with words in the places of its capitals."""
    found = next(command for command in re.findall("`([^`]+)`", said) if command.startswith(start))
    found += " app.txt" * (found == "git add")
    return re.sub(r"\b[A-Z_]+\b", lambda word: WORDS.get(word[0], word[0]), found)


def follow(project, said, start):
    return type_in(project, offered(said, start))


# What is done before, the command that fails, the start of the one in its fix, what must then work if not the
# same command, and what else the fix asks for in words.
@pytest.mark.parametrize(
    "case",
    [
        (DONE, "harness start F001", "harness reopen", None),
        (DROP, "harness start F001", "harness plan edit", None),
        (DROP, "harness block F001 --reason Stuck", "harness plan edit", None),
        ("harness block F001 --reason Stuck", "harness start F001", "harness unblock", None),
        ("true", "harness unblock F001", "harness list", "harness status"),
        (MERGING, "harness block F001 --reason Stuck", "git merge --abort", None),
        (
            f"rm {CONFIG}; echo x >>.harness/rules.md",
            "harness plan commit --reason Rules",
            "git checkout",
            None,
        ),
        (THEIRS, "harness revert", "harness revert --to", "harness status"),
        (THEIRS, "harness revert", "harness verify", None),
        (
            "git update-index --assume-unchanged app.txt; echo x >app.txt",
            "harness revert",
            "git update-index",
            None,
        ),
        (f"echo x >app.txt; harness revert; {DONE}", "harness undo", "git restore", "grep -q x app.txt"),
        ("true", "harness undo", "git for-each-ref", "harness status"),
        ("true", "harness revert --to 0000000", "harness checkpoints", "harness status"),
        ("true", "harness report -o pages.md", "harness report", "test -f pages/overview.md"),
        ("echo Mine >job.yml", "harness ci -o job.yml", "harness ci", "grep -q Mine job.yml"),
        ("true", "harness note fact ' '", "harness note", "harness note fact Words"),
        (
            f"echo x >>.harness/rules.md; {UNGATED}",
            "harness review --accept unsettled",
            "harness plan commit",
            "harness audit",
        ),
        (
            f"echo x >>.harness/rules.md; {UNGATED}",
            "harness review --accept unsettled",
            "harness revert",
            "harness audit",
        ),
        (DONE, "harness done F001", "harness commit", "harness audit", "echo x >app.txt; git add -A"),
        (f"{DONE}; {DROP_OTHERS}", "harness done", "harness plan add", "harness start"),
        (
            f"{DONE}; {DROP_OTHERS}",
            "harness done",
            "harness commit",
            "harness audit",
            "echo x >app.txt; git add -A",
        ),
        (f"{DONE}; {DROP_OTHERS}", "harness start", "harness status", "harness status"),
        (
            "harness plan edit F002 --depends-on F001 --reason Order --as-owner",
            "harness start F002",
            "harness list",
            "harness start F001",
        ),
        (
            f"{WORK_ON_F001}; harness plan add Hurry --urgent; {BUILD}",
            "harness done",
            "harness done",
            "harness audit",
        ),
        (
            f"{BUILD}; {FLIP}; {UNGATED}",
            "harness challenge F001",
            "harness verify",
            f"{OWN_TEST}; harness challenge F001",
        ),
        (CONFLICT, "harness done F001", "git add", "git commit --no-edit"),
        (POPPING, "harness revert", "git add", None),
        (
            PICKING,
            "harness commit -m Work",
            "git cherry-pick",
            "harness status",
            "echo z >app.txt; git add -A",
        ),
        (
            f"{DONE}; git revert -n HEAD; echo x >>.harness/rules.md; git add -A",
            "git commit -m Back",
            "git revert --abort",
            "git revert --no-edit HEAD",
        ),
        (
            f"echo '[]' >{LIST}",
            "harness plan commit --reason Less",
            "harness plan drop",
            "harness audit",
            f"git checkout {LIST}",
        ),
        (f"echo [ >{LIST}", "harness doctor", "git checkout", None),
        (f"echo [ >{LIST}; {UNGATED}", "harness doctor", "harness revert", None),
        ("rm .git/hooks/commit-msg", "harness doctor", "harness install", None),
        ("echo x >app.txt", "harness run --command true", "git stash", "harness status"),
        ("true", "harness run --command true --remote nowhere", "git remote", "harness status"),
        (
            "git remote add origin .; git switch -q --detach",
            "harness run --command true --remote origin",
            "git switch",
            "git symbolic-ref HEAD",
        ),
        (f"echo x >app.txt; {UNGATED}", "harness init --set-up", "./init.sh", "harness audit"),
        ("true", "harness show F9", "harness list", "harness show F001"),
        ("true", "harness check", "harness check HEAD~1", "harness status"),
        ("true", "harness check nowhere", "git branch", "harness check main~1"),
        ("true", "harness search ' '", "harness search", "harness search Add"),
        ("true", "harness steer ' '", "harness steer", "harness status"),
        ("true", "harness stop", "harness status", "harness status"),
        ("true", "harness review --accept 0000", "harness review", "harness review"),
        (
            "true",
            "harness list --epic next",
            "harness plan import",
            "harness list --epic claude",
            "echo '- More' >app.txt",
        ),
        (
            "git config --global --remove-section user; git config user.useConfigOnly true",
            "harness plan add More",
            "git config --global user.name",
            None,
            "git config --global user.email a@example.invalid",
        ),
    ],
)
def test_a_fix_gets_past_its_error(project, case):
    before, refused, advice, then, *first = case
    type_in(project, before)
    said = type_in(project, refused, code=None)
    for line in first:
        type_in(project, line)
    follow(project, said.partition("\nfix: ")[2], advice)
    type_in(project, then or refused)


@pytest.mark.parametrize(
    ("before", "advice", "gone"),
    [
        ("echo x >>.harness/rules.md", "harness plan commit", "protected-file"),
        (f"echo x >app.txt; {UNGATED}", "harness verify", "not-green"),
        (f"echo x >app.txt; {UNGATED}", "harness revert", "not-green"),
        (MERGING, "git merge --abort", "in-progress"),
        ("echo x >app.txt", "git add -A && harness commit", "Uncommitted"),
        ("true", "harness block", "Next: F001"),
        (f"{DONE}; {DROP_OTHERS}; echo x >app.txt; {UNGATED}", "harness verify", "the plan is not complete"),
        ("harness plan add Hurry --urgent", "harness start", "Begin with"),
        (f"{DONE}; {DROP_OTHERS}", "harness plan add", "To go on"),
        (f"{DONE}; {DROP_OTHERS}; echo '- More' >app.txt", "harness plan import", "To go on"),
        ("harness uninstall", "harness install", "hooks-missing"),
    ],
)
def test_the_briefing_s_commands_do_what_it_says(project, before, advice, gone):
    type_in(project, before)
    said = project.harness("status").stdout
    assert gone in said
    follow(project, said, advice)
    assert gone not in project.harness("status").stdout


def test_without_a_plan_ci_offers_the_job_that_needs_none(repo):
    said = follow(repo, type_in(repo, "harness ci", code=3), "harness ci")
    type_in(repo, said.partition("Next: ")[2])
    assert repo.clean() and "check HEAD^1 --format github" in repo.read(".github/workflows/harness-check.yml")


@pytest.mark.parametrize("command", ["integrate claude", "ci", "ci gitlab"])
def test_the_next_line_commits_what_the_command_wrote(project, command):
    type_in(project, type_in(project, f"harness {command}").partition("Next: ")[2])
    assert project.clean() and project.green()


@pytest.mark.parametrize(
    ("before", "command", "advice", "then"),
    [
        ("true", "harness status", "harness init", "harness status"),
        ("true", "harness doctor", "harness init", "harness doctor"),
        ("true", "harness init", "harness plan add", "harness show F002"),
        ("true", "harness init", "harness status", "harness start"),
        ("echo '- [ ] One' >TODO.md", "harness init", "harness plan import TODO", "harness search One"),
        (f"echo '[]' >{LIST}", "harness init --feature More", "harness init", "harness plan add More"),
        ("true", "harness integrate aider", "harness init", "test -f .aider.conf.yml"),
        (
            f"echo {LIST} >.gitignore; echo '[]' >{LIST}",
            "harness init",
            "git check-ignore",
            "rm .gitignore; harness init",
        ),
    ],
)
def test_the_advice_before_there_is_a_plan(repo, before, command, advice, then):
    type_in(repo, before)
    follow(repo, type_in(repo, command, code=None), advice)
    type_in(repo, then)
