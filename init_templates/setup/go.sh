# Go: the modules in go.mod.
steps="$steps go"
set_up_go() {
    [ -f go.mod ] || return 0
    need go go.mod
    go mod download
}
