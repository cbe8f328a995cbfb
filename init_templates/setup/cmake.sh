# CMake: the tools. The test command configures and builds, so that it never tests an old build.
steps="$steps cmake"
set_up_cmake() {
    [ -f CMakeLists.txt ] || return 0
    # A package of another language may bring its own CMake, or never call it.
    [ ! -f pyproject.toml ] && [ ! -f package.json ] || return 0
    need cmake CMakeLists.txt
    need ctest CMakeLists.txt
}
