"""A pytest plugin that fails a skipped test, so that a missing tool cannot hide a bug."""

import pytest


def fail_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"tests may not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
