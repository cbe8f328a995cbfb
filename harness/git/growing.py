"""Store a large blob that has only grown, without compressing all of it again.

Git would compress the whole log for each commit, which is most of what a long one costs. A loose object is
one zlib stream, and such a stream can be made of parts. So the part for the old bytes is kept.
"""

from __future__ import annotations

import marshal
import os
import zlib

from harness import files

_RAW = -15  # no header and no checksum, as the whole stream has one of each
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"


def _part(data: bytes | memoryview) -> bytes:
    squeezer = zlib.compressobj(1, wbits=_RAW)
    return squeezer.compress(data) + squeezer.flush(zlib.Z_SYNC_FLUSH)


def _known_start(path: str, data: bytes) -> tuple[int, bytes]:
    """How many of the first bytes have been compressed before, and what that gave."""
    try:
        size, checksum, part_checksum, part = marshal.loads(files.read(path) or b"")
        fits = size <= len(data) and zlib.crc32(memoryview(data)[:size]) == checksum
        return (size, part) if fits and zlib.crc32(part) == part_checksum else (0, b"")
    except (EOFError, ValueError, TypeError):
        return 0, b""


def store(objects: str, cache: str, oid: str, data: bytes, reuse_below: int) -> None:
    """Write the blob into the folder `objects`. The `cache` is renewed once it lacks `reuse_below` bytes."""
    size, part = _known_start(cache, data)
    part += _part(memoryview(data)[size:])
    if len(data) - size >= reuse_below:
        files.write(cache, marshal.dumps((len(data), zlib.crc32(data), zlib.crc32(part), part)))
    header = b"blob %d\0" % len(data)
    checksum = zlib.adler32(data, zlib.adler32(header)).to_bytes(4, "big")
    # A repository that several users share has its permissions on this folder.
    folder, mode = os.path.join(objects, oid[:2]), os.stat(objects).st_mode & 0o7777
    if not os.path.isdir(folder):
        os.mkdir(folder)
        os.chmod(folder, mode)
    whole = b"".join([_ZLIB_HEADER, _part(header), part, _LAST_BLOCK, checksum])
    files.write(os.path.join(folder, oid[2:]), whole, mode & 0o444, via=os.path.dirname(cache))
