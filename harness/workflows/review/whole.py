"""One item whole: all its words, and the diff to judge it by."""

from __future__ import annotations

from harness.results import ReviewItem
from harness.workflows.overview import Overview


def details(view: Overview, item: ReviewItem) -> ReviewItem:
    return item.replace(text=[item.summary])
