# Meson: the tools, if the tests use them. The test command does the building.
steps="$steps meson"
set_up_meson() {
    [ -f meson.build ] && grep -qs 'meson setup' "$root/.harness/config.yaml" || return 0
    need meson meson.build
    need ninja meson.build
}
