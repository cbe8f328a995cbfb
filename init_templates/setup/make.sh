# Make: the first set-up target that the makefile has. Not `install`, which writes outside the project.
steps="$steps make"
set_up_make() {
    # A target that calls this script would never end.
    [ -z "${INIT_SH_IN_MAKE:-}" ] || return 0
    for makefile in GNUmakefile makefile Makefile ''; do
        [ ! -f "$makefile" ] || break
    done
    [ -n "$makefile" ] || return 0
    need make "$makefile"
    for target in setup deps bootstrap ''; do
        ! grep -Eq "^$target *:([^=]|\$)" "$makefile" || break
    done
    [ -n "$target" ] || return 0
    # Whatever the target installs with pip goes into .venv, and never into the machine's Python.
    if grep -Eqi '(^|[^a-z])pip([^a-z]|$)' "$makefile"; then
        python_venv
        [ -x .venv/bin/pip ] || .venv/bin/python -m ensurepip --default-pip >/dev/null
    fi
    if [ -x .venv/bin/python ]; then
        export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
    fi
    INIT_SH_IN_MAKE=1 PIP_REQUIRE_VIRTUALENV=1 make "$target"
}
