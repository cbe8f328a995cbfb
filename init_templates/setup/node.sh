# Node: node_modules, by the tool that the lock file or package.json names. No lock file is written.
steps="$steps node"
node_tool() {
    if [ -f pnpm-lock.yaml ] || [ -f pnpm-workspace.yaml ] || grep -q '"packageManager": *"pnpm' package.json; then
        echo pnpm
    elif [ -f yarn.lock ] || grep -q '"packageManager": *"yarn' package.json; then
        echo yarn
    else
        echo npm
    fi
}

# Whether a workspace in a folder above installs this package's dependencies.
node_is_member() {
    outer=$PWD
    while [ "$outer" != "$root" ] && [ "$outer" != / ]; do
        inner=${PWD#"$(dirname -- "$outer")"/}
        outer=$(dirname -- "$outer")
        [ -f "$outer/package.json" ] || continue
        for glob in $(sed -n '/^packages:/,/^[a-z]/p' "$outer/pnpm-workspace.yaml" 2>/dev/null |
            sed 's/#.*//' | tr "\"',[]\r" ' '; cd "$outer" && [ "$(node_tool)" != pnpm ] && node -p \
            'const w = require("./package.json").workspaces || []; (w.packages || w).join(" ")'); do
            glob=${glob#./}
            # shellcheck disable=SC2254
            case $inner in ${glob%/}) return 0 ;; esac
        done
    done
    return 1
}

# Where the machine lacks pnpm or Yarn, npm fetches it into $fetched, for this project alone.
node_fetch_tool() {
    has npm || need "$1" package.json
    version=$(sed -n "s/.*\"packageManager\": *\"$1@\([0-9][0-9.]*\).*/\1/p" package.json)
    case $1:$version:$(head -n 9 pnpm-lock.yaml yarn.lock 2>/dev/null) in
    pnpm::*"lockfileVersion: 5"*) packages=pnpm@7 ;;
    pnpm::*"lockfileVersion: '6"*) packages=pnpm@8 ;;
    # The second is for a version that the registry lacks, or that this Node is too old for.
    pnpm:*) packages="pnpm@${version:-10} pnpm@10" ;;
    yarn:[2-9]*) packages="@yarnpkg/cli-dist@$version @yarnpkg/cli-dist@${version%.*}" ;;
    yarn::*__metadata*"version: "[56]*) packages=@yarnpkg/cli-dist@3 ;;
    yarn::*__metadata*) packages=@yarnpkg/cli-dist@4 ;;
    *) packages=yarn@1 ;;
    esac
    fetched=$(mktemp -d)
    trap 'rm -rf "$fetched"' EXIT
    printf '%s\n' '#!/bin/sh' 'export npm_config_manage_package_manager_versions=false' \
        "exec \"\$(dirname -- \"\$(realpath -- \"\$0\")\")/node_modules/.bin/$1\" \"\$@\"" >"$fetched/$1"
    chmod +x "$fetched/$1"
    for package in $packages; do
        echo "init.sh: fetching $package"
        npm install --prefix "$fetched" --loglevel=error --no-audit --no-fund --no-save "$package" || continue
        ! "$fetched/$1" --version >/dev/null 2>&1 || break
    done
    [ -d "$fetched/node_modules" ] || exit 1
    PATH=$fetched:$PATH
}

# A lock file may be out of date, and peers or a version of Node that disagree seldom keep tests from running.
node_install() {
    case $1 in
    pnpm)
        shift && set -- --config.engine-strict=false "$@"
        { [ -f pnpm-lock.yaml ] && pnpm install --frozen-lockfile "$@"; } || pnpm install --no-lockfile "$@"
        ;;
    yarn)
        case $(yarn --version):${2:-} in
        1.*) shift && yarn install --non-interactive --pure-lockfile --ignore-engines "$@" ;;
        *:) if [ -f yarn.lock ]; then yarn install --immutable; else yarn install; fi ;;
        *) yarn install --no-immutable --mode=skip-build ;;
        esac
        ;;
    *)
        shift && set -- --include=dev --no-audit --no-fund --engine-strict=false "$@"
        { { [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]; } && npm ci "$@"; } ||
            npm install "$@" --no-package-lock || npm install "$@" --no-package-lock --legacy-peer-deps
        ;;
    esac
}

# Playwright's browsers: those that its config names, unless it brings its own.
node_browsers() {
    settings=$(cat playwright.config.* 2>/dev/null) || return 0
    settings=$(printf '%s\n' "$settings" | sed '/^ *\/\//d')
    case $settings in *executablePath* | *channel:*) return 0 ;; esac
    set -- chromium
    case $settings in *[Ff]irefox*) set -- "$@" firefox ;; esac
    case $settings in *[Ww]eb[Kk]it* | *Safari* | *iPhone*) set -- "$@" webkit ;; esac
    [ -n "${PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD:-}" ] || npx --no playwright install "$@"
}

set_up_node() {
    [ -f package.json ] || return 0
    if (set -f && node_is_member); then
        node_browsers
        return
    fi
    state=$(checksum package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock \
        ./*/package.json packages/*/package.json apps/*/package.json)
    ! unchanged node_modules/.init-state "$state" || return 0
    echo "init.sh: installing Node packages in ${place}node_modules"
    tool=$(node_tool) fetched=''
    if [ "$tool" = npm ]; then
        need npm package.json
    elif ! COREPACK_ENABLE_DOWNLOAD_PROMPT=0 "$tool" --version >/dev/null 2>&1; then
        node_fetch_tool "$tool"
    fi
    node_install "$tool" || {
        # Such a script often downloads a browser or builds a tool that no test needs.
        echo "init.sh: trying again without the packages' install scripts"
        node_install "$tool" --ignore-scripts
        # The project's own often link or build its packages.
        for script in postinstall prepare; do
            ! grep -q "\"$script\" *:" package.json || "$tool" run "$script" || true
        done
    }
    mkdir -p node_modules/.bin
    hide node_modules
    if [ -n "$fetched" ]; then
        rm -rf node_modules/.tool
        mv "$fetched" node_modules/.tool
        ln -sf "../.tool/$tool" node_modules/.bin/
    fi
    node_browsers
    echo "$state" >node_modules/.init-state
}
