# A job that runs a CMake project's tests under cmemprof-attach, and keeps the reports.
# Put triage.sh and a static build of cmemprof-attach in the repository's ci/ directory first.
name: tests
on: [push, pull_request]
jobs:
  heap:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build
      - run: PATH=$PWD/ci:$PATH triage.sh ctest --test-dir build --output-on-failure
        env:
          LEAK_BUDGET: 10M
          PEAK_BUDGET: 1G
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: heap-reports
          path: heap-reports
