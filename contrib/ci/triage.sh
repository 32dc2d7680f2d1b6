#!/bin/bash
# Runs a test command under the profiler, compares it with a stored baseline, and keeps the reports.
# The log's last lines name what failed.
#
# usage: triage.sh COMMAND...
#        triage.sh OPTION... -- COMMAND...     with more options for the profiler, such as --leaks
#
#   ARTIFACTS            where the reports go (default: heap-reports)
#   LEAK_BUDGET          what one process may still hold at its end (default: 10M)
#   PEAK_BUDGET          what all may hold at one time (default: 1G)
#   GROWTH_BUDGET        how much more than in the baseline all may hold at their ends (default: 5%)
#   TIME_LIMIT           when to report every thread's stack, and end the tests (default: 30min)
#   BASELINE             the profile to compare with (default: heap-baseline/heap.pb.gz)
#   UPDATE_BASELINE      if "true", growth is shown but allowed, and a run that passes is stored
#   BASELINE_RATE        the sampling rate of such a run (default: 1, every call). A coarser one is
#                        faster, but may leave the growth of later runs undecided.
#   GITHUB_STEP_SUMMARY  if set, the file to which the Markdown report is appended
#
# The status is the command's own, or else 3 for an exceeded budget. It is 124 after the time limit,
# and 125 if the profiler or this script failed.
set -uo pipefail

artifacts=${ARTIFACTS:-heap-reports}
baseline=${BASELINE:-heap-baseline/heap.pb.gz}
updates=${UPDATE_BASELINE:-false}
options=(--peak --timeout "${TIME_LIMIT:-30min}"
    --fail-above "inuse_space=${LEAK_BUDGET:-10M}" --fail-above "peak_space=${PEAK_BUDGET:-1G}")
[[ $updates != true ]] || options+=(--rate "${BASELINE_RATE:-1}")
remark=

add_outputs() {
    mkdir -p -- "$artifacts" || return
    local output
    for output in pprof:pb.gz html:html json:json txt:txt md:md junit:xml; do
        rm -f -- "$artifacts/heap.${output#*:}" || return
        options+=(-o "${output%:*}:${artifacts//%/%%}/heap.${output#*:}")
    done
}

# A damaged baseline fails the job, except for the job that will replace it.
add_baseline() {
    if [[ ! -e $baseline ]]; then
        remark="There is no baseline yet, so growth was not checked."
    elif [[ $updates != true ]]; then
        options+=(--baseline "$baseline" --fail-growth "inuse_space=${GROWTH_BUDGET:-5%}")
    elif cmemprof-attach report -q -- "$baseline" >/dev/null; then
        options+=(--baseline "$baseline")
        remark="This run updates the baseline if it passes, so growth has no budget."
    else
        remark="The baseline cannot be read. This run replaces it if it passes."
    fi
    [[ -z $remark ]] || echo "$remark" >&2
}

store_baseline() {
    mkdir -p -- "$(dirname -- "$baseline")" &&
        cp -- "$artifacts/heap.pb.gz" "$baseline.new" && mv -- "$baseline.new" "$baseline"
}

print_summary() {
    if [[ -f $artifacts/heap.md ]]; then
        cat -- "$artifacts/heap.md"
    else
        printf '## Failed: there is no heap report\n\nThe status was %d. The log says why.\n\n' "$1"
    fi
    [[ -z $remark ]] || printf '**%s**\n\n' "$remark"
}

[[ ${1-} == -* ]] || set -- -- "$@"
add_outputs || exit 125
add_baseline

cmemprof-attach "${options[@]}" "$@"
status=$?

if [[ $updates == true ]] && ((status == 0)); then
    store_baseline || status=125
fi
if [[ -n ${GITHUB_STEP_SUMMARY-} ]]; then
    print_summary "$status" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
