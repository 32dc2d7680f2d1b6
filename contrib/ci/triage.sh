#!/bin/bash
# Runs a test command under the profiler, keeps the reports, and ends the log with a verdict.
#
# usage: triage.sh COMMAND...
#   ARTIFACTS     where the reports go (default: heap-reports)
#   LEAK_BUDGET   what one process may still hold at its end (default: 10M)
#   PEAK_BUDGET   what all may hold at one time (default: 1G)
#
# The status is the command's own, or else 3 for an exceeded budget.
set -uo pipefail

artifacts=${ARTIFACTS:-heap-reports}
mkdir -p "$artifacts" || exit
rm -f "$artifacts/heap.txt"

cmemprof-attach --peak \
    --fail-above "inuse_space=${LEAK_BUDGET:-10M}" --fail-above "peak_space=${PEAK_BUDGET:-1G}" \
    -o "$artifacts/heap.html" -o "$artifacts/heap.json" -o "$artifacts/heap.txt" \
    -o "$artifacts/heap.pb.gz" -- "$@"
status=$?

if ((status != 0)) && [[ -f $artifacts/heap.txt ]]; then
    echo "== Verdict (status $status); open $artifacts/heap.html"
    sed -n -e '/^budget exceeded/p' -e '/thread [0-9]* was in:$/{N;p}' "$artifacts/heap.txt"
fi
exit "$status"
