"""The hidden command that the pre-commit framework runs."""

from __future__ import annotations

import os

import click

from harness.git.repo import Repo
from harness.install import bootstrap


@click.command(hidden=True)
@click.argument("arguments", nargs=-1)
def hook(arguments: tuple[str, ...]) -> None:
    """What the `harness` entry of .pre-commit-config.yaml runs."""
    with Repo.open() as repo:
        gate = bootstrap.prepare(repo, list(arguments))
    if gate:
        os.execv(gate[0], gate)
