#!/bin/bash
# Installs what is missing, builds, lints and runs all tests, also under ASan and UBSan.
#
# usage: contrib/check.sh [STAGE...]     (default: build lint unit e2e vm aarch64 stress)
# The stage aarch64-long runs only if it is named. Each stage installs and builds what it needs.
# Without root or micromamba, the tests that need it are left out, and listed. With CI=true they
# fail instead.
set -euo pipefail
cd "$(dirname "$0")/.."

builds=(build build-sanitize)
cmake_options=(--log-level=WARNING -DCMEMPROF_TESTS=ON -DCMEMPROF_WERROR=ON)
jobs=$(nproc)
caveat=

configure() {
    contrib/install-deps.sh build test
    cmake -S . -B build "${cmake_options[@]}" -DCMEMPROF_SANITIZE=OFF
    cmake -S . -B build-sanitize "${cmake_options[@]}" -DCMEMPROF_SANITIZE=ON
}

stage_build() {
    [[ ! -v built ]] || return 0
    configure
    for build in "${builds[@]}"; do
        cmake --build "$build" --parallel "$jobs" -- --quiet
    done
    built=yes
}

build_for_aarch64() {
    [[ ! -v built_for_aarch64 ]] || return 0
    contrib/install-deps.sh build cross
    contrib/cross/sysroot.sh aarch64 libraries guest >/dev/null
    cmake -S . -B build-aarch64 "${cmake_options[@]}" -DCMAKE_TOOLCHAIN_FILE="$PWD/contrib/cross/aarch64.cmake"
    cmake --build build-aarch64 --parallel "$jobs" -- --quiet
    built_for_aarch64=yes
}

# The tracked and the new files that match, each followed by a NUL.
files() {
    git ls-files -z --cached --others --exclude-standard -- "$@" |
        while IFS= read -r -d '' file; do
            [[ ! -f $file ]] || printf '%s\0' "$file"
        done
}

# Shows a file's findings in one piece, without the count of those in system headers.
tidy() {
    local findings
    findings=$(clang-tidy --quiet "$@" 2>&1) || {
        grep -v ' generated\.$' <<<"$findings"
        return 1
    }
}
export -f tidy

stage_lint() {
    contrib/install-deps.sh lint
    stage_build
    build_for_aarch64
    local failed=0 standalone=('contrib/*.c' 'tests/targets/*.c')
    files '*.c' '*.cc' '*.h' 'output/*.js' | xargs -0r clang-format --dry-run --Werror || failed=1
    /usr/bin/python3 contrib/check_layers.py build || failed=1
    tsc --project output/formats/page/jsconfig.json || failed=1
    files '*.py' | xargs -0r flake8 || failed=1
    files 'contrib/*.py' | xargs -0r mypy --strict --cache-dir=/dev/null --no-error-summary || failed=1
    files '*.sh' '*.bash' contrib/bench .ci/run | xargs -0r shellcheck || failed=1
    # CMake does not build the standalone programs, so it has no flags for them.
    files '*.c' "${standalone[@]/#/:!}" ':!*/aarch64/*' |
        xargs -0r -P "$jobs" -I{} bash -c 'tidy "$@"' - -p build {} || failed=1
    files '*/aarch64/*.c' |
        xargs -0r -P "$jobs" -I{} bash -c 'tidy "$@"' - -p build-aarch64 {} || failed=1
    files "${standalone[@]}" |
        xargs -0r -P "$jobs" -I{} bash -c 'tidy "$@"' - {} -- -std=gnu11 -D_GNU_SOURCE \
            -Isrc -I"arch/$(uname -m)" || failed=1
    files '*.cc' | xargs -0r -P "$jobs" -I{} bash -c 'tidy "$@"' - {} -- -std=gnu++17 || failed=1
    return "$failed"
}

stage_unit() {
    stage_build
    for build in "${builds[@]}"; do
        ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error
    done
}

# run_pytest FOLDER [WRAPPER...] runs a folder of pytest tests against each build.
run_pytest() {
    local folder=$1 selection=()
    shift
    stage_build
    for build in "${builds[@]}"; do
        CMEMPROF_ATTACH=$PWD/$build/cmemprof-attach "$@" /usr/bin/python3 -m pytest -q -rfEs \
            --numprocesses="$((jobs < 3 ? jobs + 1 : 4))" "${selection[@]}" "$folder"
        selection=(-m 'not own_build') # those have now run, and would be the same again
    done
    { ((EUID == 0)) && command -v micromamba >/dev/null; } ||
        caveat=" (without the tests listed above, which need root or micromamba)"
}

stage_e2e() {
    run_pytest tests/e2e
}

# run_in_guest BUILD PYTEST_ARGUMENT... The guests' kernels are kept in build-vm/.
run_in_guest() {
    contrib/install-deps.sh vm
    # The host's Python saves the bytecode, which the guest would be slow to compile.
    CMEMPROF_ATTACH=$PWD/$1/cmemprof-attach PYTHONDONTWRITEBYTECODE='' \
        /usr/bin/python3 -m pytest -q "${@:2}"
}

# Only the plain build: emulated code is about 20 times slower.
stage_vm() {
    stage_build
    run_in_guest build tests/vm
}

# run_set SET PYTEST_OPTION... runs the tests that tests/vm/sets/SET.txt lists.
run_set() {
    local tests
    mapfile -t tests < <(grep -v -e '^#' -e '^$' "tests/vm/sets/$1.txt")
    run_in_guest build-aarch64 "${@:2}" "${tests[@]}"
}

# Two guests with one CPU each are quicker than one with two.
two_guests=(--guest=aarch64 --guest-cpus=1 --numprocesses=2)

stage_aarch64() {
    build_for_aarch64
    ctest --test-dir build-aarch64 --parallel "$jobs" --output-on-failure --no-tests=error -R '^test_arch_'
    run_set short "${two_guests[@]}"
    run_set 16k --guest=aarch64-16k
}

stage_aarch64-long() {
    build_for_aarch64
    contrib/cross/sysroot.sh aarch64 guest-long >/dev/null
    run_set long "${two_guests[@]}"
}

# These tests write thousands of profiles, and reading libc's debug file is most of the cost of each.
# So root hides the system's debug files from them.
stage_stress() {
    local wrapper=()
    ((EUID != 0)) || wrapper=(unshare --mount sh -c 'mount -t tmpfs - /usr/lib/debug && exec "$@"' -)
    run_pytest tests/stress "${wrapper[@]}"
}

(($# > 0)) || set -- build lint unit e2e vm aarch64 stress
for stage; do
    if ! declare -F "stage_$stage" >/dev/null; then
        echo "$0: unknown stage '$stage': choose from build, lint, unit, e2e, vm, aarch64, aarch64-long and stress" >&2
        exit 2
    fi
done
for stage; do
    echo "== $stage"
    "stage_$stage"
done
echo "== passed: $*$caveat"
