"""Run a project's commands on a tree. `trees.test` is the door, and `checkout.run` the one behind it."""
