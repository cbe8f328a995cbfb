# Autotools: the tools, if the tests use them. The test command configures and builds.
steps="$steps autotools"
set_up_autotools() {
    [ -f Makefile.am ] && grep -qs '\./configure' "$root/.harness/config.yaml" || return 0
    need make Makefile.am
    [ ! -f configure ] || return 0
    need autoreconf Makefile.am
    need automake Makefile.am
}
