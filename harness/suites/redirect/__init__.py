"""This folder is put on the path of a project's own Python, so its modules import nothing from harness."""
