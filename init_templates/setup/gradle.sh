# Gradle: the wrapper's own Gradle, and the libraries that compiling the tests takes.
steps="$steps gradle"
set_up_gradle() {
    [ -f build.gradle ] || [ -f build.gradle.kts ] || [ -f settings.gradle ] || [ -f settings.gradle.kts ] || return 0
    state=$(checksum ./*.gradle ./*.gradle.kts ./*/build.gradle ./*/build.gradle.kts gradle/libs.versions.toml)
    ! unchanged .gradle/init-state "$state" || return 0
    if [ -f gradlew ]; then set -- sh gradlew; else set -- gradle; fi
    need "$1" build.gradle
    echo "init.sh: fetching what ${place}build.gradle needs"
    # Not every kind of project has the task.
    if "$@" --quiet --no-daemon --dry-run testClasses >/dev/null 2>&1; then task=testClasses; else task=help; fi
    "$@" --quiet --no-daemon "$task" >/dev/null
    mkdir -p .gradle
    hide .gradle
    echo "$state" >.gradle/init-state
}
