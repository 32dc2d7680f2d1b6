"""Every output format gives the same figures, and escapes function names."""

import json
import re
import subprocess
import xml.etree.ElementTree as xml

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness.browser import box, boxes, open_page, start_browser
from harness.unharmed import forbid_core_dumps

pytestmark = pytest.mark.only_fast

FORMATS = ["folded", "txt", "svg", "html"]
OUTPUTS = [word for each in FORMATS for word in ("-o", f"heap.{each}")]
HOSTILE = "</script><b>"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("browser")) as driver:
        yield driver


def shown_total(browser):
    return int(browser.find_element(By.ID, "total").get_attribute("data-value"))


@pytest.mark.parametrize("rate", [1, "3K"])
@pytest.mark.parametrize("kind", ["alloc_objects", "inuse_space", "peak_space"])
def test_all_formats_agree_on_the_total(build, launch, browser, tmp_path, kind, rate):
    script = f"echo | {build('known_mix')}; {build('doomed')} spike"
    tracer = launch("sh", "-c", script, options=[*OUTPUTS, "--type", kind, "-r", rate])
    profile = tracer.profile()
    total = sum(sample.values[kind] for sample in profile.samples)
    assert total > 0 and profile.default_sample_type == kind

    folded, text = ((tmp_path / f"heap.{each}").read_text() for each in ("folded", "txt"))
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total
    assert re.match(rf"{kind}: .*, or {total} ", text)
    assert tracer.report()["totals"][kind]["value"] == total
    assert xml.parse(tmp_path / "heap.svg").find(f"{SVG}g").get("data-value") == str(total)
    open_page(browser, tmp_path)
    assert shown_total(browser) == total


def test_headline_of_the_peak_is_not_the_sum_of_several_peaks(build, launch, browser, tmp_path):
    script = f"{build('doomed')} spike; {build('doomed')} spike; :"
    options = [*OUTPUTS, "--type", "peak_space", "--fail-above", "inuse_space=1K"]
    assert launch("sh", "-c", script, options=options).wait() == 3
    open_page(browser, tmp_path)
    for headline in (
        browser.find_element(By.ID, "total").text,
        xml.parse(tmp_path / "heap.svg").find(f"{SVG}text").text.partition(" is ")[2],
        (tmp_path / "heap.txt").read_text().partition(": ")[2],
    ):
        assert re.match(r"4 MiB \(.*\) in all processes together; .* add up to 8 MiB", headline)
    assert browser.find_element(By.CLASS_NAME, "alert").text.startswith("Budget exceeded: ")


def test_text_has_flat_and_cumulative_figures_and_the_largest_stacks(build, launch, tmp_path):
    launch(build("doomed"), "spike", options=["-o", "heap.txt", "--type", "peak_space"]).profile()
    text = (tmp_path / "heap.txt").read_text()
    assert re.search(r"\n +3 MiB +75.00% +75.00% +3 MiB +75.00% +spike\n +1 MiB +25.00% +100", text)
    assert re.search(r"\n +0 B +0.00% +100.00% +4 MiB +100.00% +main\n", text)
    assert re.search(r"\n2 MiB in blocks of up to 2 MiB.*\n    spike \(.*doomed.c:\d+\)\n", text)


def test_hostile_name_stays_text_everywhere(build, launch, browser, tmp_path):
    name = f"{HOSTILE}&;\x1b[31m"
    renaming = ["objcopy", "--redefine-sym", f"leak={name}", build("doomed", "-g0"), "hostile"]
    subprocess.run(renaming, cwd=tmp_path, check=True)
    tracer = launch("./hostile", "return", options=OUTPUTS)
    tracer.profile()
    shown = name.replace("\x1b", "?")

    assert shown in tracer.stderr and shown in (tmp_path / "heap.txt").read_text()
    assert tracer.report()["top_stacks"][0]["stack"][0]["function"] == shown
    assert f"main;{shown.replace(';', ':')} 1048576\n" in (tmp_path / "heap.folded").read_text()
    assert shown in [each.text for each in xml.parse(tmp_path / "heap.svg").iter(f"{SVG}text")]
    open_page(browser, tmp_path)
    assert box(browser, HOSTILE).text == shown
    assert browser.find_elements(By.TAG_NAME, "b") == []


def test_page_zooms_searches_and_switches(build, launch, browser, tmp_path):
    launch(build("doomed"), "spike", options=["-o", "heap.html"]).profile()
    open_page(browser, tmp_path)
    assert not any(each.text == "spike" for each in boxes(browser))

    Select(browser.find_element(By.ID, "type")).select_by_visible_text("peak_space")
    assert shown_total(browser) == (4 << 20) + 7
    assert browser.find_element(By.CSS_SELECTOR, "#top tr").text == "3 MiB 75.0% 3 MiB 75.0% spike"

    browser.find_element(By.ID, "search").send_keys("LEA")
    assert [each.text for each in boxes(browser, ".match")] == ["leak"]
    assert browser.find_element(By.ID, "matched").text == "1 MiB (25.0%) matched"

    whole = box(browser, "all").size["width"]
    assert box(browser, "leak").size["width"] == pytest.approx(whole / 4, abs=2)
    box(browser, "leak").click()
    assert box(browser, "leak").size["width"] == box(browser, "all").size["width"]
    browser.find_element(By.ID, "reset").click()
    assert box(browser, "leak").size["width"] < whole / 3


def test_page_shows_the_crash_and_memory_over_time(build, launch, browser, tmp_path):
    script = f"echo drip 20 | {build('loads')}; exec {build('doomed')} segv"
    launch("sh", "-c", script, options=["-o", "heap.html"], preexec_fn=forbid_core_dumps).wait()
    open_page(browser, tmp_path)
    assert re.search(r"SIGSEGV.*0x18.\nfault \(", browser.find_element(By.CLASS_NAME, "crash").text)
    lines = browser.find_elements(By.CSS_SELECTOR, "#timeline polyline")
    assert [len(each.get_attribute("points").split()) > 2 for each in lines] == [True, True]


def test_page_of_20000_stacks_draws_only_what_can_be_seen(start, attach, browser, tmp_path):
    target = start("many_stacks")
    tracer = attach(target, "-o", "heap.html", "--type", "alloc_objects")
    target.work("20000 1")
    tracer.finish()
    open_page(browser, tmp_path)
    assert shown_total(browser) == 20_000
    assert 100 < len(boxes(browser)) < 5000


def test_json_has_its_version_and_the_quality_of_the_data(build, launch):
    tracer = launch(build("doomed"), "return", options=["-o", "json:-"])
    tracer.lines.read_to_end()
    report = json.loads(tracer.lines.text)
    assert (tracer.wait(), report["format"], report["version"]) == (0, "cmemprof-attach", 1)
    assert report["quality"] == {
        "exact": True, "lost": False, "samples": 17, "lowest_rate": 1, "highest_rate": 1,
        "complete_stacks": 1, "named_frames": 1, "warnings": [], "incomplete": False,
    }
