"""Finds the functions that may run while their file loads. Emptying one could make the loading fail.

Functions are followed by name, so this errs towards finding too many.
"""

from __future__ import annotations

from harness.proof.functions.outline import Function

# These call the function that they are handed at once. Any other callee from outside the file is taken to
# keep it for later, as a router keeps a handler.
_CALL_AT_ONCE = {
    *"map filter reduce sorted sort min max sub subn starmap groupby accumulate defaultdict".split(),
    *"takewhile dropwhile filterfalse new_class".split(),
    *"forEach flatMap reduceRight find findIndex findLast some every from toSorted groupBy mapValues".split(),
    *"replace replaceAll each times then Promise define call apply".split(),
    *"Do Slice SliceStable SortFunc SortStableFunc Map Walk WalkDir FieldsFunc IndexFunc".split(),
}


def run_at_load(module: Function) -> set[Function]:
    running, waiting = {module}, set(module.descendants())
    while True:
        reach = _Reach(running)
        found = {function for function in waiting if reach.runs(function)}
        if not found:
            return running
        running |= found
        waiting -= found


class _Reach:
    """All that the functions which are known to run can call."""

    def __init__(self, running: set[Function]) -> None:
        self.running = running
        self.members = {name for function in running for name in function.members}
        self.called = {name for function in running for name in function.calls}
        self.results = {name for function in running for name in function.calls_result_of}

        at_once = set(_CALL_AT_ONCE)
        sources: dict[str, set[str]] = {}
        for function in running:
            passed_on = {name for callee, name in function.hands if callee in _CALL_AT_ONCE}
            if function.parameters & (function.calls | passed_on):
                at_once |= {*function.names, function.member or function.owner}
                at_once |= {function.owner} if function.is_implicit else set()
            for name, made_from in function.sources.items():
                sources.setdefault(name, set()).update(made_from)
        at_once.discard("")
        self.called |= {name for one in running for callee, name in one.hands if callee in at_once}

        # A name may stand for a wrapper, which any function that went into its value may have made.
        self.wrapping = _origins(self.called | {f".{name}" for name in self.members}, sources)
        self.results |= self.wrapping
        self.called |= self.results
        receivers = {name for function in running for name in function.receivers}
        self.used = self.called | receivers | _origins(receivers, sources)

    def runs(self, function: Function) -> bool:
        parent = function.parent
        if parent is None or parent not in self.running:
            return False
        if function.is_hook or function.names & self.called:
            return True
        if self._is_result_called(parent) and function.names & parent.returns:
            return True
        is_at_hand = function.owner in self.used or parent.parent is not None
        return is_at_hand and (function.is_implicit or function.member in self.members)

    def _is_result_called(self, function: Function) -> bool:
        if function.parent and function.parent.names & self.wrapping:
            return True
        return bool(function.names & self.results) or function.member in self.results


def _origins(names: set[str], sources: dict[str, set[str]]) -> set[str]:
    """The names that the values of these are made from, at any remove."""
    found: set[str] = set()
    stack = list(names)
    while stack:
        fresh = sources.get(stack.pop(), set()) - found
        found |= fresh
        stack += fresh
    return found
