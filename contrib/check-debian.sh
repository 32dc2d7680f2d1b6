#!/bin/bash
# Checks that the tree builds without a warning, and profiles, on each supported Debian release
# with gcc and with clang. Needs root.
#
# usage: contrib/check-debian.sh [RELEASE...]     (default: bullseye bookworm trixie)
# debootstrap makes a root for each release in $CMEMPROF_ROOTS (default: build-debian), from
# $DEBIAN_MIRROR if that is set. Later runs use the same roots.
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs inside a root, where the tree is at /source.
build_and_profile() {
    contrib/install-deps.sh build clang >/dev/null
    local compiler build report
    for compiler in gcc clang; do
        build=/tmp/build-$compiler
        rm -rf "$build"
        CC=$compiler cmake -S . -B "$build" --log-level=WARNING -DCMEMPROF_WERROR=ON >/dev/null
        cmake --build "$build" --parallel "$(nproc)" -- --keep-going 2>&1 >/dev/null |
            tee "$build/messages"
        [[ ! -s $build/messages ]]

        "$compiler" -O2 -g -o "$build/leaky" contrib/leaky.c
        exec {from_leaky}< <(exec timeout 60 "$build/leaky")
        read -r -u "$from_leaky" _ # It may be attached to once it says "ready".
        local timeout=$!
        for breakpoints in fast trap; do
            report=$build/$breakpoints.folded
            "$build/cmemprof-attach" -q -p "$(<"/proc/$timeout/task/$timeout/children" tr -d ' ')" \
                -d 1s --breakpoints "$breakpoints" -o "$report"
            if ! grep -qE '^_start;.*;main;(.*;)?open_session [0-9]+$' "$report"; then
                echo "$0: no whole stack leads to the leak in open_session:" >&2
                cat "$report" >&2
                return 1
            fi
        done
        kill "$timeout"
        echo "$("$compiler" --version | sed -n 1p): builds without a warning, and profiles"
    done
}

# Runs in mount and pid namespaces of its own, so no mount or process outlives it.
enter_root() {
    mkdir -p "$1/source"
    mount --bind -o ro . "$1/source"
    mount --rbind /dev "$1/dev"
    mount -t proc proc "$1/proc"
    exec chroot "$1" env PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 \
        /source/contrib/check-debian.sh --in-root
}

check_release() {
    local root=${CMEMPROF_ROOTS:-build-debian}/$1
    echo "== $1"
    if [[ ! -e $root/.complete ]]; then
        mkdir -p "$root"
        if ! debootstrap --variant=minbase "$1" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} \
            >"$root.log" 2>&1; then
            echo "$0: debootstrap could not make a root for '$1'; see $root.log" >&2
            exit 1
        fi
        touch "$root/.complete"
    fi
    cp --dereference /etc/hosts /etc/resolv.conf "$root/etc/"
    unshare --mount --pid --fork contrib/check-debian.sh --enter "$root"
}

case ${1:-} in
--enter) enter_root "$2" ;;
--in-root) build_and_profile ;;
*)
    if ((EUID != 0)); then
        echo "$0: debootstrap and chroot need root: run this with sudo" >&2
        exit 1
    fi
    (($# > 0)) || set -- bullseye bookworm trixie
    contrib/install-deps.sh debootstrap
    for release; do
        check_release "$release"
    done
    echo "== passed: $*"
    ;;
esac
