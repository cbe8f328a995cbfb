"""Each way to break a rule is brought about, its fix is followed, and the command then goes through."""

import re
import shlex

import pytest

from harness.model.paths import ENTRY_FILES
from harness.rules import codes
from tests.commands.test_advice import offered, type_in
from tests.project import CONFIG, LIST, LOG

COMMIT, CHORE = "git add -A; git commit -m Work", "git add -A; git commit -m 'chore: work'"
DONE, VERIFY, AUDIT = "harness done F001", "harness verify", "harness audit"
UNGATED = "git add -A; git -c core.hooksPath=/dev/null commit -qm Edit"
EDIT = "echo two >app.txt"
CODE, CHECK = "mkdir -p src; echo done >src/F001.txt", "echo 'grep -q done src/F001.txt' >checks/F001.sh"
BUILD = f"{CODE}; {CHECK}"
BUILT = f"{BUILD}; {DONE}"
BREAK = "echo broken >src/F001.txt"
SEAL = "python -c 'from harness.store.snapshot import *; print(Snapshot.head(Repo.open(\".\")).seal)'"
END = None  # as a last step: the steps have done the command's work
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def edit(id, **values):
    change = f"[one.update({values!r}) for one in rows if one['id'] == '{id}']"
    script = f"import json; rows = json.load(open('{LIST}')); {change}; json.dump(rows, open('{LIST}', 'w'))"
    return f'python -c "{script}"'


def flip(*ids):
    return "; ".join(edit(id, passes=True) for id in ids)


def plan(change):
    return f"{change}; harness plan commit --reason Plan --as-owner"


def setting(line):
    return plan(f"echo '{line}' >>{CONFIG}")


def timeout(seconds):
    return plan(f"sed -i 's/^timeout: .*/timeout: {seconds}/' {CONFIG}")


def forged(before, change):
    """The change is amended to the last commit with no hook, and that is made to claim that it is green."""
    amend = "git add -A; git -c core.hooksPath=/dev/null commit -q --amend"
    message = '"$(git log -1 --format=%B | grep -v Harness-Green)"'
    return f'{before}; {change}; {amend} -m {message}; {amend} --no-edit --trailer "Harness-Green: $({SEAL})"'


IN_PLACE, STRICT = setting("in_place: true"), setting("require_proof: true")
NO_CHORES, RETRIES = setting("allow_chores: false"), f"{EDIT}; echo 'retries: 1' >>{CONFIG}"
PIN = f"{CHECK}; harness plan pin F001 checks/F001.sh --as-owner"
IDLE, SKIP = f"{CODE}; echo true >checks/F001.sh", "echo 'exit 77' >checks/F001.sh"
FLIP, UNFLIP = flip("F001"), edit("F001", passes=False)
NAMED = plan(edit("F001", tests=["checks/F001.sh"]))
VERIFIED = f"{plan(edit('F001', verify='grep -q done src/F001.txt'))}; {CODE}; {DONE}"
INCLUDE, RULES = f"{EDIT}; echo data >.worktreeinclude", f"echo x >>.harness/rules.md; {UNGATED}; {EDIT}"
SNAP = "cp src/F001.txt checks/F001.snap"
BY_SNAPSHOT = f"{CODE}; {SNAP}; echo 'cmp src/F001.txt checks/F001.snap' >checks/F001.sh; {DONE}"
LOCAL = "echo 1 >a.local; echo 'cat a.local' >checks/a.sh"
EXAM = "mkdir .harness/exam; printf '# criterion: It adds\\ngrep -q two app.txt\\n' >.harness/exam/a.check"
CRITERION = "echo 'success: [It adds]' >.harness/goals.yaml"
ENTRY_FILE = f"{setting('pull_requests: true')}; git switch -qc side; {EDIT}; {CHORE}; echo 3 >app.txt"
INSTALLS = "echo 'printf \\#!/bin/sh >~/tool; chmod +x ~/tool' >init.sh"
HOOK = (
    "git config core.hooksPath .own; mkdir .own; echo 'test -f ~/allowed' >.own/pre-commit; chmod +x .own/*"
)
HOSTED, PASS_AGAIN = "harness audit --hosted", ("`harness reopen`", DONE)
HIDE = "sed -i 's/challenge .*/challenge fails-without/' .harness/evidence/F001.txt"
STRAY = (
    "mkdir ~/site-packages; touch ~/site-packages/calc.py; echo 'x = 1' >calc.py; "
    'echo "python -c \'import sys; sys.path[0] = \\"$HOME/site-packages\\"; import calc\'" >checks/a.sh'
)


def evidence(*lines):
    return f"printf '%s\\n' {shlex.join(lines)} >.harness/evidence/F001.txt"


# The rule, what is done before, the command that is refused, and the steps that follow its fix. A step in
# backquotes is the command or the option of the fix that starts so. Then the command is tried again.
CASES = [
    ("NO_FEATURE", EDIT, COMMIT, "`--trailer 'Feature: ID'`"),
    ("NO_FEATURE", EDIT, COMMIT, "`--trailer 'Feature: none'`"),
    ("NO_FEATURE", EDIT, COMMIT, "`harness start`"),
    ("FORBIDDEN_CHORE", f"{NO_CHORES}; {EDIT}", COMMIT, "`harness start`"),
    (
        "FORBIDDEN_CHORE",
        f"{NO_CHORES}; {EDIT}",
        f"{COMMIT} --trailer 'Feature: none'",
        "`harness start`",
        COMMIT,
        END,
    ),
    ("MANY_NAMED", f"{BUILD}; {FLIP}", f"{COMMIT} --trailer 'Feature: F002'", UNFLIP),
    ("MANY_NAMED", f"{BUILD}; {FLIP}", f"{COMMIT} --trailer 'Feature: none'", UNFLIP),
    ("MANY_FLIPS", f"{BUILD}; {flip('F001', 'F002')}", COMMIT, edit("F002", passes=False)),
    ("UNKNOWN_FEATURE", EDIT, f"{COMMIT} --trailer 'Feature: F9'", "`harness list`", END),
    ("DROPPED_FEATURE", f"harness plan drop F001 --reason No --as-owner; {EDIT}; {FLIP}", CHORE, UNFLIP),
    ("LIST_INVALID", f"{EDIT}; echo [ >{LIST}", CHORE, "`git checkout`"),
    ("LIST_CHANGED", f"{EDIT}; echo [] >{LIST}", CHORE, "`git checkout`", "`harness plan add`"),
    ("FILE_DELETED", f"{EDIT}; rm init.sh", CHORE, "`git restore`"),
    ("FILE_CHANGED", RETRIES, CHORE, "`git restore`"),
    ("FILE_CHANGED", RETRIES, CHORE, "`harness plan commit`"),
    ("FILE_CHANGED", INCLUDE, CHORE, "`git restore`"),
    ("FILE_CHANGED", INCLUDE, CHORE, "`harness plan commit`"),
    ("PINNED_CHANGED", f"{PIN}; {IDLE}", CHORE, "`git restore`"),
    ("PINNED_CHANGED", f"{PIN}; {IDLE}", CHORE, "harness plan pin F001 checks/F001.sh"),
    ("EXAM_CHANGED", f"{EDIT}; {EXAM}", CHORE, "`git restore`"),
    ("EVIDENCE_CHANGED", f"{EDIT}; {evidence('test a::b')}", CHORE, "`git restore`"),
    ("LOG_REWRITTEN", f"{EDIT}; echo Mine >{LOG}", CHORE, "`git restore`"),
    ("LOG_REWRITTEN", f"{EDIT}; sed -i 1d {LOG}", CHORE, "`harness plan commit`"),
    ("LOG_REWRITTEN", f"{ENTRY_FILE}; rm {ENTRY_FILES}/*", CHORE, "`git restore`"),
    ("TOO_EARLY", f"{plan(edit('F001', depends_on=['F002']))}; {BUILD}; {FLIP}", CHORE, UNFLIP),
    ("DIRTY_FLIP", f"{IN_PLACE}; {BUILD}; {FLIP}", "git commit -am Done", "`git add -A`"),
    ("DIRTY_HEAD", f"{IN_PLACE}; {EDIT}", VERIFY, "`git stash -u`"),
    ("SECRET_FILE", f"{EDIT}; echo key >id_rsa", CHORE, "echo id_rsa >>.gitignore", "`git reset`"),
    ("SECRET_FILE", f"{EDIT}; echo key >id_rsa", CHORE, setting("allow_files: [id_rsa]")),
    ("TOKEN", f"echo {TOKEN} >app.txt", CHORE, EDIT),
    (
        "TOKEN_IN_PLAN",
        edit("F001", description=TOKEN),
        plan("true"),
        edit("F001", description="Use the variable TOKEN"),
    ),
    (
        "GENERATED",
        "mkdir node_modules; touch node_modules/a",
        CHORE,
        "echo node_modules >.gitignore",
        "`git reset`",
    ),
    ("HUGE", "truncate -s 51M data", CHORE, "echo data >>.gitignore", "`git reset`"),
    ("TESTS_FAILED", f"{BUILT}; {EDIT}; {BREAK}", CHORE, CODE),
    (
        "COMMAND_FAILED",
        f"{INSTALLS}; {CHORE}; sed -i '1i test -f ~/tool || exit' suite.sh",
        CHORE,
        "`./init.sh`",
    ),
    ("COMMAND_MISSING", f"{INSTALLS}; {CHORE}; sed -i '1i ~/tool || exit' suite.sh", CHORE, "`./init.sh`"),
    (
        "PACKAGE_MISSING",
        "echo 'python -c \"import mine\" 2>&1 | tail -1; test -f mine.py' >checks/a.sh",
        CHORE,
        "touch mine.py",
    ),
    ("NEW_TESTS_FAILED", CHECK, CHORE, SKIP),
    ("EXAM_FAILED", plan(f"{EXAM}; {CRITERION}"), VERIFY, EDIT, CHORE),
    (
        "COMMAND_HUNG",
        f"{timeout(2)}; echo 'sleep 3' >checks/a.sh",
        CHORE,
        timeout(60),
    ),
    ("OUTPUT_MISSING", f"{plan(edit('F001', outputs=['made.txt']))}; {BUILD}", DONE, "echo it >made.txt"),
    ("SET_UP_FAILED", f"echo false >init.sh; {CHORE}", "harness status --check", "echo true >init.sh", CHORE),
    ("FILES_LACKING", LOCAL, CHORE, "echo >.gitignore"),
    ("FILES_LACKING", LOCAL, CHORE, plan("echo a.local >.worktreeinclude")),
    ("NO_TESTS_RAN", f"{EDIT}; git mv checks old", CHORE, "git mv old checks"),
    (
        "NO_TESTS_YET",
        f"git rm -r checks .harness/evidence; {UNGATED}; {plan('true')}",
        VERIFY,
        "mkdir -p checks",
        BUILD,
        CHORE,
    ),
    ("CHECK_REGRESSED", f"{VERIFIED}; {BREAK}", CHORE, "`harness reopen`"),
    ("TESTS_REGRESSED", f"{BUILT}; {BREAK}", CHORE, "`harness reopen`", SKIP),
    ("UNOWNED_TESTS_REGRESSED", f"{EDIT}; echo false >checks/base.sh", CHORE, "git checkout HEAD checks"),
    ("TESTS_LOST", f"{BUILT}; rm checks/F001.sh", CHORE, "`--trailer 'Test-Change`"),
    ("RESULTS_LOST", f"{EDIT}; echo true >suite.sh", CHORE, "git checkout HEAD suite.sh"),
    (
        "ASSERTION_CHANGED",
        f"{BY_SNAPSHOT}; {BREAK}; {SNAP}",
        CHORE,
        "`--trailer 'Test-Change`",
    ),
    ("OWN_TEST_LAPSED", f"{BUILD}; {COMMIT} --trailer 'Feature: F001'; {SKIP}", DONE, CHECK),
    ("NAMED_TEST_LAPSED", f"{NAMED}; {CODE}; {SKIP}", DONE, CHECK),
    ("NAMED_TEST_MISSING", f"{NAMED}; {CODE}", DONE, CHECK),
    (
        "PINNED_LEFT_OUT",
        f"{CODE}; echo 'test -f on || exit 77' >checks/a.sh; harness plan pin F001 checks/a.sh --as-owner",
        DONE,
        "touch on",
    ),
    ("PROOF_REQUIRED", f"{STRICT}; {CODE}", DONE, CHECK),
    ("CHALLENGE_LOST", f"{STRICT}; {IDLE}", DONE, CHECK),
    ("CHALLENGE_LOST", f"{STRICT}; {IDLE}", DONE, "`harness done --as-owner`", END),
    (
        "CHALLENGE_UNANSWERED",
        f"{STRICT}; echo 'p 1' >a.rb; echo 'test -f a.rb' >checks/a.sh",
        DONE,
        "`harness done --as-owner`",
        END,
    ),
    ("PROOF_UNKNOWN", CODE, f"{DONE} --proof nothing", f"{DONE} --proof checks/base.sh::base", END),
    ("NO_NEW_TEST", f"{CODE}; {FLIP}", COMMIT, CHECK),
    ("NO_NEW_TEST", f"{CODE}; {FLIP}", COMMIT, "`--trailer 'Proof: TEST_ID'`"),
    ("NO_NEW_TEST", f"{CODE}; {FLIP}", COMMIT, "`--trailer 'Proof: manual`"),
    ("UNVERIFIED_FLIP", f"{BUILD}; {FLIP}", f"{COMMIT} --no-verify", "`harness done`", END),
    ("FORGED_FLIP", forged(f"{BUILD}; {UNGATED}", FLIP), AUDIT, "`git revert`"),
    ("EVIDENCE_UNTRUE", forged(BUILT, "rm .harness/evidence/F001.txt"), HOSTED, *PASS_AGAIN),
    (
        "EVIDENCE_UNTRUE",
        forged(BUILT, "echo 'proof verify or outputs' >>.harness/evidence/F001.txt"),
        HOSTED,
        *PASS_AGAIN,
    ),
    ("CHALLENGE_UNTRUE", forged(f"{IDLE}; {DONE}", HIDE), HOSTED, "`harness challenge`"),
    ("STRAY_CODE", f"{STRAY}; {CHORE}", VERIFY, "echo \"python -c 'import calc'\" >checks/a.sh", CHORE),
    ("UNGATED", f"{EDIT}; {UNGATED}", AUDIT, "`harness verify`"),
    ("UNGATED_FLIP", f"{BUILD}; {FLIP}; {UNGATED}", "harness audit --hosted", "`harness verify`"),
    ("UNSETTLED", RULES, CHORE, "`harness revert`", EDIT),
    ("UNSETTLED", RULES, CHORE, "`harness plan commit`"),
    ("UNSETTLED_FLIP", f"{FLIP}; {UNGATED}; {EDIT}", CHORE, "`harness reopen`"),
    ("GIT_REFUSED", f"{HOOK}; {BUILD}", DONE, "touch ~/allowed"),
]


def is_told(rule, said):
    parts = re.split(r"\{[^}]*\}", f"{rule.code}{{}}{rule.message}{{}}{rule.fix}")
    return all(part in said for part in parts)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_the_fix_gets_the_command_through(project, case):
    name, before, refused, *steps = case
    type_in(project, before)
    said = type_in(project, refused, code=1)
    assert is_told(rule := getattr(codes, name), said), said
    fix = said[said.index(rule.code) :].partition("fix: ")[2]
    for step in filter(None, steps):
        line = offered(fix, step.strip("`")) if step.startswith("`") else step
        if line.startswith("--"):
            refused += f" {line}"
        else:
            type_in(project, line)
    if END not in steps:
        type_in(project, refused)


def test_every_rule_has_a_case():
    rules = {name for name, rule in vars(codes).items() if isinstance(rule, codes.Rule)}
    # That one only hands on the fix of an error.
    assert rules - {"NOT_TESTABLE"} == {case[0] for case in CASES}
