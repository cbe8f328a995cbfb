"""The harness's files in a user's repository, and the bounds on what it reads."""

from __future__ import annotations

LIST = "feature_list.json"
LOG = "claude-progress.txt"
INIT_SCRIPT = "init.sh"
INCLUDE = ".worktreeinclude"
FOLDER = ".harness"
CONFIG = ".harness/config.yaml"
GOALS = ".harness/goals.yaml"
RULES = ".harness/rules.md"
KNOWLEDGE = ".harness/knowledge.md"
EVIDENCE = ".harness/evidence"
EXAM = ".harness/exam"
ENTRY_FILES = ".harness/log"
ORDER_WIDTH = 13  # the digits that start an entry file's name

PROTECTED = (CONFIG, GOALS, RULES)
OWNERS = (*PROTECTED, INCLUDE)  # only a plan change may touch them, and the last one is optional
PLAN = (LIST, *PROTECTED)
REQUIRED = (*PLAN, LOG, INIT_SCRIPT, KNOWLEDGE)

_CACHE_FOLDERS = frozenset(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv node_modules htmlcov "
    ".nyc_output .turbo .parcel-cache .next .gradle".split()
)
_CACHE_FILES = frozenset((".coverage", ".DS_Store", "Thumbs.db", ".eslintcache"))
_CACHE_ENDINGS = (".pyc", ".swp", ".tsbuildinfo", ".harness-tmp")
# What lies in such a folder is not part of the product.
ASIDE = (
    "example examples example[-_]* *[-_]example *[-_]examples sample samples sample[-_]* demo demos "
    "playground playgrounds fixture *fixtures* testdata test[-_]data template templates template-* doc docs "
    "website bench benches benchmark benchmarks fuzz fuzzing third[-_]party thirdparty "
    "3rdparty extern external deps"
).split()
_SAMPLE_ENDINGS = (".example", ".sample", ".template", ".dist")
_DOCUMENT_ENDINGS = (".md", ".markdown", ".rst", ".adoc", ".cursorrules", ".windsurfrules", ".clinerules")
_DOCUMENTS = ("readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "news")


def is_entry_file(path: str) -> bool:
    """Any other file in that folder is the user's."""
    if not path.startswith(ENTRY_FILES + "/") or not path.endswith(".txt"):
        return False
    order, _, id = path[len(ENTRY_FILES) + 1 : -len(".txt")].partition("-")
    is_hex = not id.strip("0123456789abcdef")
    return len(order) == ORDER_WIDTH and not order.strip("0123456789") and len(id) == 12 and is_hex


def is_log(path: str) -> bool:
    return path == LOG or is_entry_file(path)


def is_stamped(path: str) -> bool:
    """Whether it is part of the log or of the evidence, which the harness writes for each commit."""
    return is_log(path) or path.startswith(EVIDENCE + "/")


def is_cache(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        name in _CACHE_FILES
        or name.endswith(_CACHE_ENDINGS)
        or any(folder in _CACHE_FOLDERS or folder.endswith(".egg-info") for folder in folders)
    )


def is_env_file(name: str) -> bool:
    return (name == ".env" or name.startswith(".env.")) and not name.endswith(_SAMPLE_ENDINGS)


MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_FEATURES = 20_000
MAX_DEPTH = 64


def is_document(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    is_manual = name.endswith(".txt") and path.startswith(("doc/", "docs/"))
    return name.endswith(_DOCUMENT_ENDINGS) or name.removesuffix(".txt") in _DOCUMENTS or is_manual
