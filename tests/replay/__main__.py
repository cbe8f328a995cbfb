"""Commit each first-parent tree of a range through the gate, and count the refusals and the challenges."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import harness
from harness.model.record import FAILS_WITHOUT
from tests.project import isolated_environment
from tests.replay.replaying import Outcome, Replay
from tests.replay.upstream import Upstream


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.replay", description=__doc__)
    parser.add_argument("clone", type=Path, help="a local repository, which is only read")
    parser.add_argument("range", help="such as v1.0..v2.0")
    parser.add_argument("--test", metavar="CMD", help="the test command; by default the harness detects it")
    parser.add_argument("--setup", metavar="CMD", help="installs what the tests need, once, before the range")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="work in this new folder, and leave it")
    return parser.parse_args()


def _tell(outcome: Outcome, subject: str) -> None:
    lines = [
        line
        for violation in outcome.violations
        for line in (f"refused [{violation.code}]: {violation.message}", *violation.explanation())
    ]
    lines += [outcome.sequel] if outcome.sequel else []
    if outcome.challenge not in (None, FAILS_WITHOUT):
        lines.append(f"challenge: {outcome.account or outcome.challenge}")
    if lines:
        print(f"{outcome.commit[:10]} {subject}", *lines, sep="\n  ", flush=True)


def _counts(label: str, total: int, kinds: Iterable[str]) -> str:
    parts = ", ".join(f"{kind} {number}" for kind, number in sorted(Counter(kinds).items()))
    return f"{label}: {total}" + (f" ({parts})" if parts else "")


def _replay(options: argparse.Namespace, base: Path) -> None:
    upstream = Upstream(options.clone, options.range)
    (base / "home").mkdir(parents=True)
    # The library's tests are not to find the programs of the harness's own environment.
    env = isolated_environment(base / "home") | {"PATH": os.environ["PATH"]}
    os.environ.clear()
    os.environ.update(env)
    replay = Replay(upstream, base / "project", options.test, options.setup)
    first = replay.start.first_run
    if first is None:
        raise ValueError("no test command was detected, so give one with --test")
    print(f"{upstream.base[:10]} is the start. `{replay.start.test}`: {first.counts}", flush=True)
    outcomes = []
    for commit in upstream.commits:
        outcomes.append(replay.step(commit))
        _tell(outcomes[-1], upstream.subject(commit))
    refused = [{one.code for one in outcome.violations} for outcome in outcomes if outcome.violations]
    challenges = [outcome.challenge for outcome in outcomes if outcome.challenge]
    print(f"commits: {len(outcomes)}")
    print(_counts("refused", len(refused), (code for codes in refused for code in codes)))
    print(_counts("features", len(challenges), challenges))


def main() -> None:
    options = _arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="harness-replay-") as folder:
            _replay(options, (options.keep or Path(folder)).resolve())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{(error.stdout + error.stderr).decode(errors='replace')}")
    except harness.HarnessError as error:
        sys.exit(error.render())
    except (ValueError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
