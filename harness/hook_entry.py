"""What Git runs: `python -E -S hook_entry.py HOOK PID GIT_DIR [ARGUMENTS]`, or `… merge-list O A B`.

Python starts here without `site`, and the package can be imported only once the path is set.
"""

from __future__ import annotations

import gc
import os
import sys


class _SiteOnDemand:
    """The last finder: where an import finds nothing, it sets up site-packages and looks again."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if path is not None or name in sys.stdlib_module_names:
            return None
        import site
        from importlib.util import find_spec

        sys.meta_path.remove(self)  # type: ignore[arg-type]
        site.main()
        return find_spec(name)


def _say(text: str) -> None:
    os.write(2, text.encode(errors="replace") + b"\n")


def _dispatch(turn: list[str]) -> int:
    """`turn` is the hook and its arguments. It names the later hook once this process acts for that."""
    from harness import terminal
    from harness.gate import hooks, receipt
    from harness.git.repo import Repo

    hook, *arguments = turn
    if hook == "merge-list":
        conflict = hooks.merge_list(Repo(os.getcwd(), ".git", dict(os.environ)), *arguments[:3])
        if conflict:
            _say(
                f"harness: {conflict}\nfix: keep one version between the conflict markers, then `git add` it"
            )
        return 1 if conflict else 0
    pid = int(arguments[0])
    repo = Repo(os.getcwd(), os.path.abspath(arguments[1]), dict(os.environ))
    repo.listener = terminal.Progress()
    if hook not in ("post-commit", "post-merge"):
        (hooks.commit_msg if hook == "commit-msg" else hooks.prepare_commit_msg)(repo, pid, arguments[2])
        if not (later := receipt.await_post_commit(repo, pid)):
            return 0
        hook = turn[0] = later
    if stamped := hooks.post_commit(repo, pid):
        _say("harness: " + stamped.render(beside_git=hook == "post-commit"))
    return 0


def main(arguments: list[str]) -> int:
    from harness import errors

    try:
        return _dispatch(arguments)
    except KeyboardInterrupt:
        return errors.INTERRUPTED
    except Exception as failure:
        if os.environ.get("HARNESS_DEBUG"):
            raise
        error = errors.explain(failure)
        _say(error.render())
        if arguments[0].startswith("post-"):
            refused = error.exit_code == errors.REFUSED
            outcome = (
                "was taken back, and its changes are staged"
                if refused
                else "is made, but not stamped; `harness status` finishes it"
            )
            _say(f"harness: the commit that Git reports {outcome}")
        return error.exit_code


if __name__ == "__main__":
    # This folder must not shadow other packages, and its parent must not shadow the standard library.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [
        *(folder for folder in sys.path if folder != os.path.realpath(here)),
        os.path.dirname(here),
    ]
    sys.meta_path.append(_SiteOnDemand())  # type: ignore[arg-type]
    # Looking for cycles in a large plan is wasted on so short a life.
    gc.disable()
    # Tearing the interpreter down takes longer than some of the hooks' whole work.
    os._exit(main(sys.argv[1:]))
