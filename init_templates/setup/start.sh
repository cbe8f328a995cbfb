#!/bin/sh
# Set up this project for work. Safe to run again, from any folder.
# Each step runs in each folder that has its stack's files. Add your own steps at the end.
# The script must exit: a server belongs under `serve` in .harness/config.yaml.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")"
root=$PWD
steps=''

# The folders to set up, beside the `dir` of each suite in .harness/config.yaml.
set -- {{folders}}

has() { command -v "$1" >/dev/null 2>&1; }

need() {
    has "$1" && return
    echo "init.sh: $place$2 needs $1, which is not on PATH. Install it and run ./init.sh again." >&2
    exit 1
}

# A checksum of those of the files that exist. A step is skipped while its checksum stays the same.
checksum() { { cat -- "$@" 2>/dev/null || true; } | cksum; }

unchanged() { [ -f "$1" ] && [ "$(cat "$1")" = "$2" ]; }

# Keep a generated folder out of `git status`, whatever .gitignore says.
hide() { [ ! -d "$1" ] || [ -f "$1/.gitignore" ] || echo '*' >"$1/.gitignore"; }
