"""`harness mcp`."""

from __future__ import annotations

import os
import shlex
import sys
from importlib import metadata

import click

from harness.cli import options, output
from harness.errors import ENVIRONMENT, HarnessError


def _require_extra() -> None:
    try:
        version = metadata.version("mcp")
    except metadata.PackageNotFoundError:
        version = ""
    if version.partition(".")[0] == "2":
        return
    found = f"version {version} is installed" if version else "it is not installed"
    # The distribution is in no registry, so the extra's own name works only in a clone.
    fix = (
        "install the extra `git-harness[mcp]`: in your clone of harness, `pipx install --force '.[mcp]'` or"
        " `uv tool install --force '.[mcp]'`; in a virtual environment,"
        f" `{shlex.quote(sys.executable)} -m pip install 'mcp>=2.3,<3'`"
    )
    problem = f"`harness mcp` needs version 2 of the `mcp` package, and {found}"
    raise HarnessError("missing-extra", problem, fix, ENVIRONMENT)


@click.command(epilog=options.examples("harness mcp", "harness mcp --directory ~/shop"))
@click.option(
    "-C",
    "--directory",
    default=".",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False),
    help="The project, for a client that starts its servers elsewhere.",
)
def mcp(directory: str) -> None:
    """Serve an agent's commands as MCP tools, on standard input and output.

    An agent client starts it. It needs the extra `git-harness[mcp]`, and has no `--json`.
    """
    _require_extra()
    from harness.mcp.server import serve

    if os.isatty(0):
        output.say("harness: waiting for an MCP client on standard input; Ctrl-C ends it", err=True)
    serve(os.path.abspath(directory))
