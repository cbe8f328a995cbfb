# Submodules that were never checked out. Those that were stay as they are.
if [ -f .gitmodules ] && [ -d .git ]; then
    git submodule status | sed -n 's/^-[0-9a-f]* //p' | while IFS= read -r folder; do
        GIT_TERMINAL_PROMPT=0 git submodule --quiet update --init --recursive -- "$folder" </dev/null ||
            echo "init.sh: the submodule $folder could not be fetched" >&2
    done
fi

folders() {
    for folder; do
        case $folder in
        */) # Found by a glob, so it must have a manifest, and be part of the product.
            case $(basename -- "$folder") in node_modules | {{aside}}) continue ;; esac
            for file in pyproject.toml requirements.txt package.json go.mod Cargo.toml; do
                [ ! -f "$folder$file" ] || printf '%s\n' "$folder"
            done
            ;;
        *) printf '%s\n' "$folder" ;;
        esac
    done
    [ ! -f .harness/config.yaml ] || tr -d '\r' <.harness/config.yaml | sed -En \
        -e '/^ *#/d' -e 's/^(.*[ {,])?dir: *"([^"]*)".*/\2/p' -e "s/^(.*[ {,])?dir: *'([^']*)'.*/\\2/p" \
        -e 's/^(.*[ {,])?dir: *([^,}#]*[^,}# ]).*/\2/p'
}

# A step that fails does not keep the others from running.
failed=''
listed=$(folders "$@" | sed -e 's|/*$||' -e 's|^\./||' | awk '!seen[$0]++')
while IFS= read -r folder <&3; do
    [ -n "$folder" ] && [ -d "$folder" ] || continue
    [ "$folder" = . ] && place='' || place="$folder/"
    for step in $steps; do
        set +e
        (set -e; CDPATH='' cd -- "./$folder"; "set_up_$step") 3<&-
        [ $? -eq 0 ] || failed="$failed, $step in $folder"
        set -e
    done
done 3<<FOLDERS
$listed
FOLDERS
if [ -n "$failed" ]; then
    echo "init.sh: could not set up${failed#,}" >&2
    exit 1
fi
