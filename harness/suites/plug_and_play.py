"""Yarn's Plug'n'Play, which has a map of where each package lies in place of `node_modules`."""

from __future__ import annotations

import os
import re

from harness import files

MAPS = (".pnp.cjs", ".pnp.data.json")
# Yarn starts no script without these.
_COMPANIONS = (".pnp.loader.mjs", ".yarn/install-state.gz")
_LOCATION = re.compile(r'(?<="packageLocation": ")\.\.?/[^"]*')
# One package under several names. The number says how many folders to go up from `.yarn`.
_VIRTUAL = re.compile(r"(\./\.yarn/__virtual__/[^/]+)/(\d+)/(.*)")


def copy_install(source: str, target: str) -> None:
    """The copy leads to the packages that are installed, and to the workspaces beside `target`."""
    real, here = os.path.dirname(source), os.path.dirname(target)
    text = os.fsdecode(files.read(source) or b"")
    # In the script, the map stands between single quotes.
    quote = "\\'" if source.endswith(".cjs") else "'"
    text = _LOCATION.sub(
        lambda found: _moved(found[0].replace(quote, "'"), real, here).replace("'", quote), text
    )
    files.write(target, os.fsencode(text))
    for name in _COMPANIONS:
        if not os.path.lexists(f"{here}/{name}") and (data := files.read(f"{real}/{name}")):
            files.write(f"{here}/{name}", data)


def _moved(location: str, real: str, here: str) -> str:
    virtual = _VIRTUAL.fullmatch(location)
    path = os.path.normpath(f".yarn/{'../' * int(virtual[2])}{virtual[3]}" if virtual else location)
    if not path.startswith(("../", ".yarn/")):
        return location
    if not virtual:
        return f"{os.path.relpath(os.path.join(real, path), here)}/"
    parts = os.path.relpath(os.path.join(real, path), os.path.join(here, ".yarn")).split("/")
    return f"{virtual[1]}/{parts.count('..')}/{'/'.join(part for part in parts if part != '..')}/"
