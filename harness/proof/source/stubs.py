"""Tells a body that is empty already. Languages spell that so much alike that one pattern serves all."""

from __future__ import annotations

import re
from collections.abc import Iterable

# The patterns are for a statement whose white space has been taken out.
_NOTHING = r"""(?x:
    None | null | nullptr | NULL | nil | undefined | void0 | [Ff]alse | 0(?:\.0*)?[fLu]? | b?"" | b?'' | ``
  | \[\] | \(\) | vec!\[\] | <></> | (?:std::)?nullopt | ""\.(?:to_string|to_owned|into)\(\)
  | &?[\w.:*\[\]<>]*\{0?\}
  | (?:list|dict|set|tuple|str|bytes|frozenset|Promise\.resolve|std::(?:string|vector<.*>))\(\)
  | (?:Vec|String|\w+Map|\w+Set)::new\(\) | \w+::default\(\)
  | (?:List|Set|Map|Optional|Stream|Collections)\.(?:of|empty\w*)\(\)
  | new(?:\w*(?:List|Set|Map)|Array)(?:<.*>)?\(\) | new\w+\[0\]
)"""
_EXCUSE = r"""(?:["'`](?:TODO\b|FIXME\b|(?i:[^"'`]*(?:not(?:yet)?|un)implemented))[^"'`]*["'`])"""
_UNFINISHED = rf"""(?x:
    {_EXCUSE} | (?:[\w.:!]+\()+{_EXCUSE}\)+
  | (?:new)?(?:NotImplemented\w*|UnsupportedOperationException|todo!|unimplemented!)(?:\(.*\))?
)"""
_VALUE = rf"(?:{_NOTHING}|{_UNFINISHED}|(?:Ok|Promise\.resolve)?\({_NOTHING}(?:,{_NOTHING})*\))"
# These only keep a compiler or a shell quiet.
_FILLER = r"pass|\.\.\.|:|\(void\)\w+|(?:let)?_=\w+"
_IDLE = re.compile(rf"(?:{_FILLER}|(?:return|raise|throw)?(?:{_VALUE}(?:,{_VALUE})*)?);?")


def is_stub(statements: Iterable[str]) -> bool:
    """Whether a body does nothing but say that it is unfinished, or return an empty value."""
    return all(_IDLE.fullmatch(_packed(statement)) for statement in statements)


def _packed(statement: str) -> str:
    """A string keeps one of its spaces, so that it does not look empty."""
    return "".join(re.sub(r"""(["'`]) +\1""", r"\1_\1", statement).replace("TODO ", "TODO:").split())
