"""Find the shims and templates that ship with the package."""

from __future__ import annotations

import os
import re

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def path(relative: str) -> str:
    """The place of `hooks/NAME` or `init_templates/NAME`."""
    packaged = os.path.join(PACKAGE, relative)
    # A wheel has them inside the package; an editable install has them beside it.
    return packaged if os.path.exists(packaged) else os.path.join(os.path.dirname(PACKAGE), relative)


def text(relative: str) -> str:
    with open(path(relative), encoding="utf-8") as file:
        return file.read()


def template(name: str, **values: str) -> str:
    """The file `init_templates/NAME`, with each `{{key}}` filled in. Values are never rescanned."""
    source = text(f"init_templates/{name}")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: values.get(found[1], found[0]), source)
