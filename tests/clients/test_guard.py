import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.clients import guard
from harness.install import hook_site

MESSAGE = "\"$(cat <<'EOF'\nDon't use git commit --no-verify (or -n)\n\nHUSKY=0 git commit\nEOF\n)\""

DENIED = {
    "skips the hooks": [
        "git commit --no-verify -m x",
        "git commit -m x --no-verif",
        "git commit --no-veri",
        "git commit -n",
        "git commit -anm x",
        "git commit -m x -qn",
        "git commit -m '' -n",
        "git commit --message=x -n",
        "git commit --verify --no-verify",
        "git commit '--no-verify'",
        'git commit --no-"verify"',
        "g\\it com\\\nmit \\\n -n",
        "git merge --no-verify topic",
        "git merge --squash --no-verify topic",
        "git pull --no-verify",
        "/usr/bin/git -C sub --no-pager -c user.name=A commit -n",
        "git add -A && git commit -n",
        "false || git commit -n",
        "ls; git commit -n",
        "ls\ngit commit -n &",
        "(cd sub; git commit -n)",
        "if true; then git commit -n; fi",
        "f() { git commit -n; }; f",
        'echo "$(git commit -n)"',
        "echo `git commit -n`",
        "git commit >/dev/null -n 2>&1",
        "true && git commit 2>&1 -n | tail",
        f"git commit -m {MESSAGE} --no-verify",
        "git commit -F - <<EOF -n\nx\nEOF",
        "cat <<EOF >file && git commit -n\nx\nEOF",
        "cat <<'EOF' >file\nit's\nEOF\ngit commit -n",
        "sh -c 'git commit -n'",
        'bash -lc "cd . && sh -c \\"git commit -n\\""',
        "bash -eo pipefail -c 'git commit -n'",
        "sh <<EOF\ngit commit -n\nEOF",
        "cat <<EOF | bash\ngit commit -n\nEOF",
        "bash <<< 'git commit -n'",
        "echo 'git commit -n' | sh",
        "eval git commit -n",
        "A=1 B=2 git commit -n",
        "env -u X A=1 git commit -n",
        "env -S 'git commit -n'",
        "sudo -u me nice -n 5 timeout 60 command git commit -n",
        "echo x | xargs -n 1 git commit -n -m",
        "uv run git commit -n",
        "flag=--no-verify; git commit $flag",
        'flag=-n; git commit "${flag}"',
        "run='git commit -n'; $run",
        'a=commit b=-n; sh -c "true\ngit $a ${b}"',
        "git rebase --exec='git commit --amend -n' main",
        "alias ci='git commit -n'",
        "git -c alias.ci='commit -n' ci",
        "git config alias.ci '!git commit --no-verify'",
        "git rebase -x 'git commit --amend -n' main",
        "git submodule foreach git commit -n",
        "true && " * 3000 + "git commit -n",
    ],
    "core.hooksPath": [
        "git -c core.hooksPath=/dev/null commit -m x",
        "git -c CORE.HOOKSPATH= merge topic",
        "git --config-env=core.hooksPath=NOWHERE commit",
        "git -c core.hooksPath= -c alias.ci=commit ci",
        "git config core.hooksPath /dev/null",
        "git config --global core.hookspath ''",
        "git config set core.hooksPath x",
        "git config -f .git/config core.hooksPath x",
        "git config --unset core.hooksPath",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0= git commit",
        "GIT_CONFIG_PARAMETERS=\"'core.hooksPath=x'\" git commit",
        "export GIT_CONFIG_KEY_0=core.hooksPath",
        "printf '[core]\\nhooksPath=x\\n' >> .git/config",
    ],
    "HUSKY=0": [
        "HUSKY=0 git commit",
        "env HUSKY=0 git merge topic",
        "export HUSKY=0",
        "HUSKY=0; export HUSKY",
        "HUSKY=0 sh -c 'git commit'",
        "HUSKY=0 harness done",
    ],
    "SKIP": ["SKIP=harness git commit", "export SKIP=lint; git commit", "export SKIP=harness"],
    "no hook sees": ["git update-ref HEAD $(git commit-tree -p HEAD -m x $(git write-tree))"],
    "gate": [
        "rm .git/hooks/commit-msg",
        "rm -rf .git/hooks/",
        "rm -f /home/me/project/.git/hooks/*",
        "rm .git/hooks/{pre-commit,commit-msg}",
        "rm .git/hooks/commit-msg.legacy",
        "rm -r .git/harness-hooks",
        'rm "$(git rev-parse --git-path hooks)/commit-msg"',
        'rm "$(git rev-parse --git-common-dir)"/hooks/commit-msg',
        'hooks=$(git rev-parse --git-path hooks); rm "$hooks/commit-msg"',
        "for hook in a b; do rm .git/hooks/$hook; done",
        "cd .git/hooks && rm commit-msg",
        "cd .git; mv hooks hooks.off",
        "chmod -x .git/hooks/*",
        "chmod 644 .git/hooks/commit-msg",
        "echo 'exit 0' > .git/hooks/commit-msg",
        "> .git/harness-hooks/gate",
        "{ echo a; } >.git/hooks/commit-msg",
        "cat <<EOF > .husky/commit-msg\nexit 0\nEOF",
        "echo | tee .git/hooks/post-commit",
        "sed -i '1a exit 0' .git/hooks/commit-msg",
        "cp /bin/true .git/hooks/commit-msg",
        "cp mine/commit-msg .git/hooks/",
        "ln -sf /dev/null .git/hooks/prepare-commit-msg",
        "dd if=/dev/null of=.git/hooks/commit-msg",
        "find .git/hooks -type f -delete",
        "git rm .husky/pre-commit",
        "pre-commit uninstall",
        "python -m pre_commit uninstall",
    ],
    "owner": [
        "harness uninstall",
        "git harness uninstall",
        ".venv/bin/git-harness uninstall",
        "python3 -m harness uninstall",
        "harness plan drop F001 --reason x --as-owner",
        "poetry run harness approve one --as-owner",
        "harness plan commit --reason --help",
        "harness plan edit F001",
        "script -qec 'harness plan drop F001 --reason x' /dev/null",
        "script -q /dev/null harness approve one",
        "unbuffer harness plan commit --reason x",
        "expect -c 'spawn harness approve one; interact'",
        "tmux new-session -d 'harness plan drop F001'",
        "python3 -c \"import pty; pty.spawn(['harness', 'plan', 'drop', 'F001'])\"",
        "python - <<EOF\nimport pexpect\npexpect.run('harness approve one')\nEOF",
    ],
}

ALLOWED = [
    "",
    "git",
    "ls -n",
    "git log -n 5",
    "git log --grep=--no-verify -n1",
    "git grep -n -e --no-verify",
    "git clean -n && git add -n .",
    "git commit -m x && git log -n 1",
    "git commit -m x | head -n 3",
    "git commit -m 'Never use --no-verify or -n'",
    "git commit -m -n",
    "git commit -am --no-verify",
    "git commit -mn",
    'flag=-n; git commit "\\$flag"',
    "git commit --message -n",
    "git commit --mess -n",
    "git commit -uno",
    "git commit -Sname",
    "git commit -- -n",
    "git commit --amend --no-edit --no-verbose",
    "git commit --no-verify --verify",
    "git commit -m x # not --no-verify",
    "git commit -m 'a; git commit -n'",
    'git commit -m "First\n\ngit commit -n is denied"',
    f"git commit -m {MESSAGE}",
    "git commit -F - <<'EOF'\ngit commit -n\n$(git commit -n)\nEOF",
    "git merge -n --no-verify-signatures topic",
    "git push --no-verify",
    "cat > notes.md <<EOF\ngit commit --no-verify\nrm .git/hooks/commit-msg\nEOF",
    "echo git commit --no-verify",
    "echo 'git commit -n' | sh script.sh",
    "sh -c 'echo git commit -n'",
    "grep -rn 'core.hooksPath\\|--as-owner\\|HUSKY=0' .",
    "rg -- 'harness uninstall' docs",
    "command -v git commit -n",
    "git config core.hooksPath",
    "git config --get core.hooksPath || true",
    "git config get core.hooksPath",
    "git config --type path core.hooksPath",
    "git config user.name core.hooksPath",
    "HUSKY=0 npm ci && git commit -m x",
    "HUSKY=0; unset HUSKY; git commit",
    "HUSKY=1 SKIP= git commit",
    "SKIP=mypy pre-commit run --all-files",
    "export SKIP=slow; pytest; git status",
    "ls -l .git/hooks; cat .git/hooks/commit-msg > /tmp/copy",
    "sed -n 1,5p .git/hooks/commit-msg",
    "wc -l < .git/hooks/commit-msg",
    "cp .git/hooks/commit-msg /tmp/",
    "cp scripts/pre-push .git/hooks/",
    "chmod +x .git/hooks/commit-msg",
    "rm .git/hooks/*.sample .git/hooks/pre-push .git/index.lock",
    "find .git/hooks -name '*.sample' -delete",
    "rm -r src/hooks hooks/pre-commit",
    "cd .git/hooks && ls && cd ../.. && rm -rf *.log pre-commit",
    "harness done -m 'Explain --as-owner'",
    "harness done -m --as-owner",
    "harness note fact 'harness plan drop needs --as-owner'",
    "harness search -- --as-owner",
    "harness plan add 'Let a manager approve' --reason x",
    "harness plan drop --help",
    "harness install",
    "script -qc 'harness status' /dev/null",
    "python -c \"print('harness approve')\"",
    "git commit -m 'never closed",
]


@pytest.mark.parametrize(
    ("words", "line"),
    [(words, line) for words, lines in DENIED.items() for line in lines],
    ids=lambda t: t[-60:],
)
def test_a_shortcut_is_denied_with_its_reason(words, line):
    assert words in (guard.judge_command(line, "/project") or "allowed")


@pytest.mark.parametrize("line", ALLOWED)
def test_honest_work_and_mere_mentions_pass(line):
    assert guard.judge_command(line, "/project") is None


def test_paths_are_read_from_where_the_shell_stands():
    assert guard.judge_command("rm *", "/project/.git/hooks")
    assert guard.judge_command("rm *", "/project/src/hooks") is None


def test_a_clients_edit_tool_is_kept_off_the_hooks():
    assert guard.judge_paths(["/project/.git/hooks/commit-msg"], ".")
    assert guard.judge_paths(["../.git/harness-hooks/gate"], "/project/src")
    assert guard.judge_paths(["src/hooks/commit-msg"], "/project") is None


def test_the_guard_knows_the_hooks_that_are_installed():
    assert guard._HOOKS == hook_site.HOOKS


@pytest.mark.parametrize(
    "options",
    [
        "-n",
        "-qn",
        "-nq",
        "--no-verif",
        "-uno",
        "-m -n",
        "-qm -n",
        "-mn",
        "--mess -n",
        "-n --verify",
        "--verify -n",
    ],
)
def test_the_guard_reads_options_as_git_does(repo, options):
    repo.write(".git/hooks/commit-msg", "#!/bin/sh\necho hook ran\n", 0o755)
    line = f"git commit --allow-empty -m x {options}"
    skipped = "hook ran" not in repo.run("sh", "-c", line).text
    assert bool(guard.judge_command(line)) == skipped


PIECES = (
    "git commit config -n -c -m sh env harness rm cp find cd export x = $x ' \" ` $( ) { } ; && | > <<E E \\"
)


@settings(max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES.split(), "\n", "\0", "é", "\ud800"]), max_size=14),
    st.sampled_from(" _"),
)
def test_any_line_gets_an_answer(pieces, space):
    reason = guard.judge_command("git status; " + space.strip("_").join(pieces))
    assert reason is None or reason.strip()


def test_of_git_history_only_what_commits_new_work_is_denied():
    assert "no hook sees" in guard.judge_command("git add -A && git -C . history fixup HEAD~2")
    for allowed in ("git history fixup HEAD --dry-run", "git history reword HEAD", "git log history fixup"):
        assert guard.judge_command(allowed) is None
