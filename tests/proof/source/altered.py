"""Whole files, changed as the challenge would change them."""

import re

from harness.proof.source import outline_of
from harness.proof.source.outline import edited


def versions(case):
    """`«old→new»` marks where the two differ."""
    return [re.sub("«(.*?)→(.*?)»", side, case, flags=re.S).encode() for side in (r"\1", r"\2")]


def emptied(path, before, after, is_on=True):
    functions = outline_of(path, after).functions_unlike(outline_of(path, before))
    return edited(after, [edit for one in functions if not one.is_stub for edit in one.emptying(is_on)])
