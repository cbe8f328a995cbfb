"""`harness run`: one feature to each fresh agent, until the plan is done. Only the repository is believed."""
