"""What a JUnit case's `classname` adds to its file and its name."""

from __future__ import annotations

# Tests in these files are grouped by titles, which are free text, and not by classes.
_TITLED = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
# Some writers put this in every case.
_PLACEHOLDER = "test"


def group(file: str, classname: str) -> str:
    """What stands between the file and the name in an id, in the form that the readers of source know."""
    if classname in ("", _PLACEHOLDER) or f"/{file}".endswith(f"/{classname}"):
        return ""
    stem, _, suffix = file.rpartition(".")
    module, parts = _parts(stem or file), _parts(classname)
    if suffix in _TITLED:
        # A title such as "cart" in cart.js is a group like any other.
        return "" if len(parts) > 1 and parts in (module, [*module, suffix]) else f"{classname} > "
    # The module may be counted from a folder above or below the one that the file is counted from.
    for end in range(len(parts), 0, -1):
        shared = min(end, len(module))
        if parts[end - shared : end] == module[-shared:]:
            return "".join(f"{part}::" for part in parts[end:])
    return f"{classname}::"


def starts(name: str, classname: str) -> bool:
    """Whether the name has the classname in it already."""
    return name == classname or (name.startswith(classname) and name[len(classname)] in " .:")


def _parts(path: str) -> list[str]:
    return path.replace("\\", ".").replace("/", ".").split(".")
