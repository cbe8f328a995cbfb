# These folders hold the example's own tests, which the harness runs.
collect_ignore = ["app", "features"]
