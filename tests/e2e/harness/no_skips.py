"""A pytest plugin that fails a skipped test, so that a missing tool cannot hide a bug."""

import os

import pytest

LEFT_OUT = "left out, since "


def leave_out(reason):
    """Skips a test that needs what Debian cannot install. With CI=true it fails instead."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(LEFT_OUT + reason)


def fail_if_skipped(report):
    if report.skipped and LEFT_OUT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"tests may not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
