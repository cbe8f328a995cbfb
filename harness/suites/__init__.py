"""Run a project's commands. `running.run` takes one request, and gives one result."""
