"""With CI set, a skip is a failure: `.ci/run` installs all that the tests need."""

import os

import pytest

from tests.tools import NO_REAL_INPUTS


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if NO_REAL_INPUTS not in reason:
            report.outcome, report.longrepr = "failed", f"{reason}, and CI is set"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
