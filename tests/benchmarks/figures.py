"""Print each figure beside its limit, and remember those that miss it."""

missed = []


def show(label, value, limit=None, unit="x", detail="", at_least=False):
    met = limit is None or (value >= limit if at_least else value <= limit)
    verdict = (
        ""
        if limit is None
        else f"must be {'>=' if at_least else '<='} {limit:g}: {'met' if met else 'MISSED'}"
    )
    print(f"{label:<52}{value:>7.2f} {unit:<3}{detail:<26}{verdict}", flush=True)
    missed.extend([] if met else [label])


def ratio(label, times, one, other, limit=None, at_least=False):
    detail = f"({times[one] * 1000:.0f} / {times[other] * 1000:.0f} ms)"
    show(label, times[one] / times[other], limit, detail=detail, at_least=at_least)
