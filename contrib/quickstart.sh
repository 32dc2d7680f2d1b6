#!/bin/bash
# Installs what is missing, builds, profiles a small leaking program and shows the result.
set -euo pipefail
cd "$(dirname "$0")/.."

show_and_run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

contrib/install-deps.sh build profile
cmake -S . -B build --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target cmemprof-attach
cc -O2 -g -o build/leaky contrib/leaky.c

exec {from_leaky}< <(exec build/leaky)
leaky=$!
trap 'kill "$leaky" 2>/dev/null || true' EXIT
read -r -u "$from_leaky" _ # It may be attached to once it says "ready".

profile=build/leaky.pb.gz
show_and_run build/cmemprof-attach -p "$leaky" -d 3s -o "$profile"
show_and_run go tool pprof -top "$profile"
printf '\nThe leak is in open_session. To see its line:\n  go tool pprof -list open_session %s\n' \
    "$PWD/$profile"
