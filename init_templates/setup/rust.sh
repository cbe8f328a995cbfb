# Rust: the crates in Cargo.toml. Whether to keep a Cargo.lock is left to you.
steps="$steps rust"
set_up_rust() {
    [ -f Cargo.toml ] || return 0
    need cargo Cargo.toml
    lock=$(dirname -- "$(cargo locate-project --workspace --message-format plain)")/Cargo.lock
    [ -f "$lock" ] || trap 'rm -f "$lock"' EXIT
    cargo fetch --quiet
}
