"""`harness review`: what needs the owner, and what they decide about it."""

from __future__ import annotations

from harness.results import ReviewItem
from harness.workflows.overview import Overview
from harness.workflows.review.listing import items

__all__ = ["details", "items"]


def details(view: Overview, item: ReviewItem) -> ReviewItem:
    """The item with its whole `text` and its `diff`."""
    from harness.workflows.review import whole  # It reads history, which the list alone does not need.

    return whole.details(view, item)
