#!/bin/bash
# Installs the Debian packages that are missing.
#
# usage: contrib/install-deps.sh [--list] [GROUP...]     (default: build)
# With --list it only prints the groups' packages.
#   build        to build cmemprof-attach
#   libraries    the part of `build` that is linked, which a sysroot needs
#   cross        to build for the other CPU, aarch64 or x86-64, and to run its programs
#   release      for contrib/release.sh
#   clang        to build it with clang
#   profile      to read its profiles with `go tool pprof`
#   lint         for the linters
#   test         for the unit and end-to-end tests; not on Debian 11, which has no mimalloc
#   vm           for the tests on an emulated machine; they download its kernel themselves
#   guest        what the emulated aarch64 machine runs, for its sysroot
#   guest-long   what only the long set of tests needs there
#   bench        for the benchmark
#   bpftrace     for the benchmark's row of uprobes
#   debootstrap  for contrib/check-debian.sh
set -euo pipefail

packages_of() {
    case $1 in
    build) echo gcc make cmake pkgconf protobuf-c-compiler "$(packages_of libraries)" ;;
    libraries)
        echo libc6-dev libcapstone-dev libdw-dev libelf-dev libunwind-dev liblzma-dev zlib1g-dev \
            libiberty-dev libjansson-dev libbz2-dev libevent-dev libprotobuf-c-dev
        ;;
    cross)
        local other=aarch64
        [[ $(uname -m) != aarch64 ]] || other=x86-64
        echo {gcc,g++}-"$other"-linux-gnu qemu-user
        ;;
    guest)
        echo bash dash coreutils diffutils findutils grep sed gzip xz-utils util-linux mount procps \
            python3 python3-pytest python3-junitparser libcmocka-dev libc-bin libstdc++6 \
            libjemalloc-dev libgoogle-perftools-dev libmimalloc-dev musl-dev redis-server
        ;;
    guest-long) echo gdb strace make sqlite3 cmark-gfm iproute2 mawk ;;
    release) echo dpkg-dev file umoci ;;
    profile) echo golang-go ;;
    lint) echo git clang-format clang-tidy flake8 mypy shellcheck node-typescript ;;
    test)
        # The allocators' -dev packages bring in their libraries, whose names change with the release.
        echo libcmocka-dev python3-pytest golang-go graphviz redis-server redis-tools nginx-light sqlite3 \
            binutils g++ clang lld clang-format rustc nodejs musl-tools dwz debuginfod xz-utils \
            libjemalloc-dev libgoogle-perftools-dev libmimalloc-dev libc6-dbg \
            python3-pytest-xdist chromium chromium-driver firefox-esr python3-selenium valgrind \
            man-db git gdb strace podman runc runsc catatonit skopeo procps python3-yaml \
            "$(packages_of release)" "$(packages_of cross)" \
            php-cli default-jdk-headless postgresql python3-junitparser cmark-gfm
        ;;
    vm) echo qemu-system-x86 qemu-system-arm kmod cpio e2fsprogs xz-utils libarchive-tools python3-pytest secilc ;;
    bench)
        echo python3 heaptrack gdb zstd libjemalloc2 redis-server redis-tools chromium chromium-driver \
            python3-selenium make
        ;;
    clang | bpftrace | debootstrap) echo "$1" ;;
    *)
        echo "$0: unknown group '$1': the top of this script lists them" >&2
        return 2
        ;;
    esac
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_listing=
[[ ${1:-} != --list ]] || { is_listing=yes && shift; }
wanted=()
for group in "${@:-build}"; do
    packages=$(packages_of "$group")
    read -ra names <<<"$packages"
    wanted+=("${names[@]}")
done
[[ ! $is_listing ]] || exec echo "${wanted[@]}"

if ! command -v dpkg-query >/dev/null; then
    echo "$0: this is not Debian; make sure that you have the likes of: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "$0: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
    exit 1
fi
echo "Installing ${missing[*]}" >&2
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"
