"""The fixtures that need a browser, which the other folders of tests do without. They import
Selenium late, since a guest has none."""

import pytest

from harness.unharmed import forbid_core_dumps


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    from harness.browser import start_chromium

    with start_chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A Page in Chromium. The test fails if that logs any error."""
    from harness.browser import Page

    page = Page(chromium)
    page.errors()
    yield page
    chromium.get("about:blank")
    assert page.errors() == []


@pytest.fixture
def show(tool, page, tmp_path):
    """show(*arguments) runs the profiler with only these options, opens its page, and returns the
    finished Tracer."""

    def show(*arguments, status=0):
        tracer = tool("-o", "heap.html", *arguments, preexec_fn=forbid_core_dumps)
        assert tracer.wait() == status, tracer.stderr
        page.open(tmp_path / "heap.html")
        return tracer

    return show
