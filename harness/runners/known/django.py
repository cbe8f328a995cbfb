"""`manage.py test`, which has no plugins, so the probe comes in as Python's `sitecustomize`."""

from __future__ import annotations

import os

from harness.runners import project_files
from harness.runners.known import python
from harness.runners.protocol import PROBES, Launch, Runner

PROGRAMS = ("manage.py", "django-admin", "django", "runtests.py")


class Django(Runner):
    stack = python.STACK
    in_recipe = r"(manage\.py|django-admin|-m django)\)? test|\bruntests\.py"

    def wire(self, launch: Launch) -> None:
        is_used = launch.names(*PROGRAMS) or project_files.has(launch.root, "manage.py")
        if is_used and not launch.writes_junit():
            python.offer_probes(launch, python.PROGRAMS)
            site = launch.env["HARNESS_PROBE_SITE"] = os.path.join(PROBES, "django_site")
            # First, because Python loads only the first such module. Ours then loads the next.
            launch.extend("PYTHONPATH", ":", site, first=True)
            launch.command = launch.command.replace(python.KEPT, f'{python.KEPT}:"$HARNESS_PROBE_SITE"')

    def detect(self, root: str, alone: bool) -> str | None:
        if "django" not in project_files.text(root, "manage.py"):
            return None
        settings = project_files.text(root, *python.SETTINGS)
        if (
            "DJANGO_SETTINGS_MODULE" in settings
            or "--ds" in settings
            or project_files.has(root, "conftest.py", "tests/conftest.py")
        ):
            # The project runs its tests through pytest-django.
            return None
        from shutil import which  # Only `init` needs it.

        uses_uv = project_files.has(root, "uv.lock") and which("uv")
        return "uv run --frozen python manage.py test" if uses_uv else "python3 manage.py test"
