# Maven: the plugins and libraries that compiling the tests takes.
steps="$steps maven"
set_up_maven() {
    [ -f pom.xml ] || return 0
    state=$(checksum pom.xml ./*/pom.xml)
    ! unchanged target/init-state "$state" || return 0
    if [ -f mvnw ]; then set -- sh mvnw; else set -- mvn; fi
    need "$1" pom.xml
    echo "init.sh: fetching what ${place}pom.xml needs"
    "$@" --batch-mode --quiet test-compile
    mkdir -p target
    hide target
    echo "$state" >target/init-state
}
