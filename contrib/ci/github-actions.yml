# A job that runs a CMake project's tests under cmemprof-attach. Each push to the default branch that
# passes stores its profile as the baseline, and every other run is held against the latest one.
# Put triage.sh and a static build of cmemprof-attach in the repository's ci/ directory first.
name: tests
on: [push, pull_request]
jobs:
  heap:
    runs-on: ubuntu-latest
    timeout-minutes: 45 # more than the build and TIME_LIMIT, so that a hang leaves its stacks
    env:
      UPDATE_BASELINE: ${{ github.event_name == 'push' && github.ref_name == github.event.repository.default_branch }}
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build

      # A cache never changes, so each baseline gets a new key, and the prefix finds the latest.
      - uses: actions/cache/restore@v4
        with:
          path: heap-baseline
          key: heap-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: heap-baseline-

      - run: PATH=$PWD/ci:$PATH triage.sh ctest --test-dir build --output-on-failure
        env:
          LEAK_BUDGET: 10M
          PEAK_BUDGET: 1G
          GROWTH_BUDGET: 5%
          TIME_LIMIT: 30min

      - uses: actions/cache/save@v4
        if: env.UPDATE_BASELINE == 'true'
        with:
          path: heap-baseline
          key: heap-baseline-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: heap-reports
          path: heap-reports
