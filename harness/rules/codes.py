"""The refusal codes: each way to break a rule, with what to say and how to mend it.

A broken rule is a `Violation`. The gate shows it as a refusal, and the audit as a finding.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from harness.errors import HarnessError
from harness.model.paths import CONFIG, INCLUDE, INIT_SCRIPT, LIST
from harness.model.text import BAD, DOUBTFUL, Toned, one_line, shell_word, some, visible
from harness.rules.ownership import advise
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_FAILED = 10


class Violation(Value):
    code: str
    features: list[str]
    message: str
    fix: str
    lasting: bool = False  # it is about the list, config or evidence, so no later green commit settles it
    files: list[str] = []  # the harness's files that it is about
    failed_tests: list[str] = []
    detail: list[str] = []
    output: str = ""  # the file that has all that a failed command printed
    _unlisted = ("lasting", "files", "failed_tests", "detail", "output")

    def explanation(self) -> list[str]:
        """The lines between the message and the fix."""
        failed = [f"failed: {one_line(test, 160)}" for test in self.failed_tests[:_MOST_FAILED]]
        if len(self.failed_tests) > _MOST_FAILED:
            failed.append(f"and {len(self.failed_tests) - _MOST_FAILED} more")
        return [*failed, *self.detail, *([f"full output: {self.output}"] if self.output else [])]

    def lines(self, label: str = "harness: refused") -> list[str]:
        heading = f"{label} [{self.code}]"
        return [
            Toned(f"{heading}: {self.message}", BAD, heading),
            *(f"  {line}" for line in self.explanation()),
            Toned(f"fix: {self.fix}", DOUBTFUL),
        ]


class _Shown:
    """A fact in a template: `{x}` is a line or a short list, `{x:N}` sets its limit, `{x:word}` quotes it."""

    def __init__(self, fact: str | Collection[str]) -> None:
        self._fact = fact

    def __format__(self, form: str) -> str:
        if not isinstance(self._fact, str):
            return some(self._fact, int(form or 5))
        return shell_word(self._fact) if form == "word" else one_line(self._fact, int(form or 0))


class Rule(Value):
    """One way to break a rule. `message` and `fix` are templates, which may name `features` and `files`."""

    code: str
    message: str
    fix: str
    lasting: bool = False

    def broken(self, features: Iterable[str] = (), **facts: Any) -> Violation:
        """Those of the `facts` that are fields of a violation are kept, and all may be quoted."""
        ids = list(dict.fromkeys(features))
        quotable = {"features": ids, "feature": "".join(ids[:1]), **facts}
        shown = {name: _Shown(fact) for name, fact in quotable.items()}
        kept = {name: fact for name, fact in facts.items() if name in Violation._unlisted}
        message, fix = self.message.format_map(shown), self.fix.format_map(shown)
        return Violation(self.code, ids, message, fix, self.lasting, **kept)


class Refusal(HarnessError):
    """A commit that is not made, with every rule that it would break."""

    def __init__(self, violations: list[Violation]) -> None:
        first = violations[0]
        super().__init__(first.code, first.message, first.fix)
        self.violations = violations

    def render(self) -> str:
        return visible("\n".join(line for violation in self.violations for line in violation.lines()))

    def as_json(self) -> dict[str, object]:
        return {**super().as_json(), "refusals": [violation.as_json() for violation in self.violations]}


_PLAN_COMMIT = advise("plan commit", "--reason R")
_NAME_IT = "add `--trailer 'Feature: ID'` to the commit, or choose a feature with `harness start`"
_RESTORE = "restore it with `git restore --source={source} -SW -- {words}`"
_SAY_WHY = "if the change is right, say why with `--trailer 'Test-Change: REASON'`"
_REOPEN = "`harness reopen {feature:word} --reason R`"
_TURNS_TRUE = "{feature:80} turns true, but "
_WRITE_TEST = "add a test that fails without the feature"
_COMMAND = "`{command:120}`{role} {problem}"
_OR_BLOCK = "if you cannot, `harness block ID --reason R`"
SETTLE = (
    f"`harness revert` returns to the last checkpoint and saves the work; or {_PLAN_COMMIT}, which accepts it"
)
# Behind a commit that claims to be green, there is no checkpoint to return to.
TAKE_BACK = "take that commit back with `git revert {commit}`, and bring its work through the gate"

# Which feature the commit is about.
NO_FEATURE = Rule(
    "no-feature",
    "the commit names no feature",
    f"{_NAME_IT}. For a chore, start the subject with `chore:`, or use `--trailer 'Feature: none'`",
)
FORBIDDEN_CHORE = Rule(
    "no-feature", f"the commit names no feature, and {CONFIG} has `allow_chores: false`", _NAME_IT
)
MANY_NAMED = Rule(
    "many-features",
    "the commit flips or names more than one feature: {named}",
    "commit each feature's work by itself, and name only that one in a `Feature:` trailer",
)
MANY_FLIPS = Rule(
    "many-features",
    "`passes` changes for {number} features at once: {features}",
    "keep one change of `passes` in this commit, and give each of the others its own",
    lasting=True,
)
UNKNOWN_FEATURE = Rule(
    "unknown-feature", "`Feature: {name:80}` names no single feature of " + LIST, "{advice}"
)
DROPPED_FEATURE = Rule(
    "unknown-feature", "{feature:80} is dropped from the plan", "leave its `passes` false, or ask the owner"
)

# The harness's own files.
LIST_INVALID = Rule("list-invalid", "{problem}", "{advice}", lasting=True)
LIST_CHANGED = Rule(
    "list-changed",
    f"only `passes` may change in {LIST}, but: {{problem}}",
    f"restore it with `git checkout {{source}} -- {LIST}`. To add a feature, {advise('plan add', 'TEXT')};"
    " for other changes ask the owner",
    lasting=True,
)
FILE_DELETED = Rule("protected-file", "{files} is deleted", _RESTORE, lasting=True)
FILE_CHANGED = Rule(
    "protected-file",
    "{files} is the owner's, and is changed",
    f"{_RESTORE}, or delete it if Git does not know it; to keep the change, {_PLAN_COMMIT}",
    lasting=True,
)
PINNED_CHANGED = Rule(
    "protected-file",
    "{files} is pinned by the owner, and is changed",
    f"{_RESTORE}, and mend the code; if the test is wrong, {advise('plan pin', 'ID FILE')}",
    lasting=True,
)
EXAM_CHANGED = Rule(
    "protected-file",
    "{files} belongs to the exam, and is added, changed or deleted",
    f"{_RESTORE}, and mend the code; if the check is wrong, `harness block ID --reason R`",
    lasting=True,
)
EVIDENCE_CHANGED = Rule(
    "protected-file",
    "the evidence for {features} is changed, and only the harness writes {words}/",
    _RESTORE,
    lasting=True,
)
LOG_REWRITTEN = Rule(
    "log-rewritten",
    "{words} may only grow, but this line is changed or missing: {line:100}",
    f"{_RESTORE}, then say what you have to with `harness note`; to take text out, {_PLAN_COMMIT}",
)
TOO_EARLY = Rule(
    "dependency",
    _TURNS_TRUE + "waits for {waits}",
    "leave its `passes` false until that is done (an approval is the owner's); see `harness status`",
    lasting=True,
)

# The files that the tests see, where a clone tests in place.
_DIFFER = "but this clone tests in place, and the working files differ from what is committed: {paths}"
_OR_LITTER = (
    "if the tests write it, put it in .gitignore; if it is tracked and meant to differ, as with"
    " `skip-worktree`, ask the owner to list it under `dirty_ok`"
)
DIRTY_FLIP = Rule(
    "dirty-tree",
    "{features} turns true, " + _DIFFER,
    f"stage what belongs to the work (`git add -A`), and move the rest away; {_OR_LITTER}",
)
DIRTY_HEAD = Rule(
    "dirty-tree",
    "HEAD is to be tested, " + _DIFFER,
    f"commit that work, or move it away (`git stash -u`); {_OR_LITTER}",
)

# What must stay out of Git.
_OR_ALLOW = f"if it belongs in Git, ask the owner to list it under `allow_files` in {CONFIG}"
_KEEP_OUT = "name it in .gitignore, and unstage it with `git reset -q -- {words}`"
SECRET_FILE = Rule("private-file", "{paths} is a file for secrets", f"{_KEEP_OUT}; {_OR_ALLOW}")
TOKEN = Rule(
    "private-file",
    "a secret would be committed: {paths}",
    "take it out of the file, and `git add` that again if it is staged; code can read a secret from the"
    f" environment; {_OR_ALLOW}",
)
TOKEN_IN_PLAN = Rule(
    "private-file",
    "a secret would be committed: {paths}",
    "take it out of the feature's text, wherever you gave that, and name the variable that holds it instead",
)
GENERATED = Rule("private-file", "{paths} is installed or built", f"{_KEEP_OUT}; {_OR_ALLOW}")
HUGE = Rule("private-file", "{paths} is over 50 MiB", f"{_KEEP_OUT}, or store it with Git LFS; {_OR_ALLOW}")

# The project's commands.
TESTS_FAILED = Rule("tests-failed", _COMMAND, f"mend the code and try again; {_OR_BLOCK}")
COMMAND_FAILED = Rule(
    "tests-failed",
    _COMMAND,
    f"mend the code and try again (`./{INIT_SCRIPT}` installs what the tests need); {_OR_BLOCK}",
)
PACKAGE_MISSING = Rule(
    "tests-failed",
    _COMMAND + ", and needs {package:80}",
    f"if that is a package, list it in the project's dependencies and run `./{INIT_SCRIPT}` (after"
    " `harness init`, if the manifest is new); if it is your own module, commit it together with its test",
)
NEW_TESTS_FAILED = Rule(
    "tests-failed",
    _COMMAND,
    "make the new test pass. To commit it before its code, mark it as an expected failure (`xfail`) or"
    " skip it, and take the mark off with the code",
)
EXAM_FAILED = Rule(
    "tests-failed",
    "the exam's check {check:120} fails",
    "mend the product, commit, and run `harness verify`; if the check is wrong, ask the owner to change it",
)
COMMAND_HUNG = Rule(
    "tests-failed",
    _COMMAND,
    f"mend what hangs; if the suite is only slow, ask the owner to raise `timeout` in {CONFIG}",
)
COMMAND_MISSING = Rule(
    "tests-failed",
    _COMMAND,
    f"run `./{INIT_SCRIPT}` to set the project up. If an editor lacks your PATH, run `harness verify` once in"
    f" a terminal. If the command is wrong, ask the owner to mend {CONFIG}",
)
OUTPUT_MISSING = Rule(
    "tests-failed", "{paths}, in the `outputs` of {features}, does not exist", "make or restore that file"
)
SET_UP_FAILED = Rule(
    "tests-failed",
    INIT_SCRIPT + " {problem}",
    f"mend {INIT_SCRIPT}. It must exit, so a server belongs under `serve` in {CONFIG}",
)
FILES_LACKING = Rule(
    "tests-failed",
    _COMMAND + ", and the commit lacks {lacking}",
    "if it is work, take it out of .gitignore and `git add` it; if it is built, have the tests build it;"
    f" else ask the owner to name it in {INCLUDE}",
)
STRAY_CODE = Rule(
    "tests-failed",
    "the tests load {paths}, which is not the code of this commit",
    "have them name files from the project's root; replace an installed copy with `pip install -e .`",
)
NOT_TESTABLE = Rule("tests-failed", "{problem}", "{advice}")
NO_TESTS_RAN = Rule("no-tests", "no test ran", "see that the test command finds and runs the tests")
NO_TESTS_YET = Rule("no-tests", "no test ran", "write the first test")

# What passed before must go on passing.
CHECK_REGRESSED = Rule(
    "regression",
    "{features} passed before, but its {problem}",
    "mend the code; if it cannot be mended, " + _REOPEN,
)
_LAPSED = "tests {whose} passed before, and no longer do"
TESTS_REGRESSED = Rule(
    "regression", _LAPSED, "mend the code so that they pass again; if it cannot be mended, " + _REOPEN
)
UNOWNED_TESTS_REGRESSED = Rule("regression", _LAPSED, "mend the code so that they pass again")
TESTS_LOST = Rule("regression", _LAPSED, f"restore the tests; or {_SAY_WHY}")
RESULTS_LOST = Rule(
    "regression",
    "tests {whose} are on record, but the test command gave no per-test results",
    "restore the test runner, so that those tests run again",
)
ASSERTION_CHANGED = Rule(
    "test-changed",
    "an assertion that proves {features} is changed or removed",
    f"restore the assertion and mend the code; or, {_SAY_WHY}",
)

# A feature that turns true needs proof.
OWN_TEST_LAPSED = Rule("no-proof", _TURNS_TRUE + "its test {problem}", f"make it pass; or {_SAY_WHY}")
NAMED_TEST_LAPSED = Rule(
    "no-proof", _TURNS_TRUE + "its test {problem}", "make that test check the feature, and pass"
)
NAMED_TEST_MISSING = Rule(
    "no-proof",
    _TURNS_TRUE + "no test matched '{pattern:120}' of its `tests`",
    "write that test, and see that the test command collects it",
)
PINNED_LEFT_OUT = Rule(
    "no-proof",
    _TURNS_TRUE + "not all of its pinned tests ran, or not with every row: {tests:3}",
    "change what leaves them out, such as a filter in the runner's settings; or ask the owner to add a suite"
    f" that runs them to {CONFIG}, with `when: done` if they are slow",
)
PROOF_REQUIRED = Rule(
    "no-proof",
    _TURNS_TRUE + "no test of its own passes, and `require_proof: true` allows nothing less",
    f"{_WRITE_TEST}, with per-test results (JUnit XML at $HARNESS_REPORT)",
)
_WAIVE = advise("done --as-owner", "{feature:word}")
_ONLY_CLAIMED = (
    _TURNS_TRUE + "{problem} ({result}), and `require_proof: true` allows no feature that is only claimed"
)
CHALLENGE_LOST = Rule("no-proof", _ONLY_CLAIMED, "add {advice}; or " + _WAIVE)
CHALLENGE_UNANSWERED = Rule(
    "no-proof",
    _ONLY_CLAIMED,
    f"mend what keeps the challenge from running, and commit again; or {_WAIVE}",
)
CHALLENGE_UNTRUE = Rule(
    "no-proof",
    "the evidence of {feature:80} hides that {problem} ({result})",
    "`harness challenge {feature:word}` records the true result",
)
PROOF_UNKNOWN = Rule(
    "no-proof",
    _TURNS_TRUE + "`Proof: {offer:120}` names no passing test",
    "give a test's id, such as FILE::NAME, or `Proof: manual: WHAT WAS CHECKED`",
)
NO_NEW_TEST = Rule(
    "no-proof",
    _TURNS_TRUE + "no new test passes{causes}",
    f"{_WRITE_TEST}. Or claim it, with `--trailer 'Proof: TEST_ID'` for an older test, or `--trailer 'Proof:"
    " manual: WHAT WAS CHECKED'`",
)
UNVERIFIED_FLIP = Rule(
    "no-proof",
    "{features} turns true under --no-verify, where no test runs",
    "commit without --no-verify, or use `harness done`",
)
FORGED_FLIP = Rule(
    "no-proof",
    "it claims to be green, but no log entry vouches for {features}",
    TAKE_BACK,
    lasting=True,
)

# Commits made outside the gate.
UNGATED = Rule(
    "ungated", "it did not go through the gate", "`harness verify` tests HEAD and records a checkpoint"
)
UNGATED_FLIP = Rule(
    "ungated",
    "it flips {features} without going through the gate",
    "check the branch out where the hooks are installed, run `harness verify`, and push",
)
EVIDENCE_UNTRUE = Rule(
    "no-proof",
    "the evidence of {feature:80} does not hold: {problem}",
    f"reopen it with {_REOPEN}, and pass it through the gate",
)
UNSETTLED = Rule("unsettled", "commit {commit} broke a rule outside the gate [{broken}]: {problem}", SETTLE)
UNSETTLED_FLIP = Rule(
    "unsettled",
    "commit {commit} turned {feature} true outside the gate, and nothing proves it",
    f"{_REOPEN}; or {SETTLE}",
)
GIT_REFUSED = Rule(
    "git-refused",
    "`git commit` did not go through",
    "mend what Git or the project's own hook reports, and commit again",
)

CODES = tuple(dict.fromkeys(rule.code for rule in list(globals().values()) if isinstance(rule, Rule)))
