"""The tables and the flame graph of the HTML page, and the view that they follow."""

import re
import subprocess

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import NARROW, Page, start_firefox
from harness.programs import FLAGS
from harness.saved import run, save
from harness.sources import place_of
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

MIB = 1 << 20
BODY, TOKEN, SERVE = (place_of(mark, "service.c") for mark in ("body", "token", "serve"))

INIT = """#include <stdlib.h>
static __attribute__((noipa)) void *init(void) { return (char *)malloc(3 << 20) + 1; }
void *NAME(void) { return (char *)init() + 1; }
"""
OVERLOADS = """#include <stdlib.h>
extern "C" void *first(void), *second(void);
#define KEEPS(name, type, size) __attribute__((noipa)) void *name(type) { \\
    return (char *)malloc(size) + 1; }
KEEPS(load, int, 5 << 19)
KEEPS(load, double, 5 << 19)
KEEPS(largest, void, 4 << 20)
int main() { return !(first() && second() && load(1) && load(1.0) && largest()); }
"""
LAMBDAS = """#include <stdlib.h>
void *volatile kept;
__attribute__((noipa)) void put(int count) { kept = malloc(count << 20); }
__attribute__((noipa)) void put(long count) { kept = malloc(count << 20); }
int main(int argc, char **) {
    [] { kept = malloc(3 << 20); }();
    [] { kept = malloc(5 << 20); }();
    put(1), put((long)argc);
}
"""


@pytest.fixture(scope="module")
def requests(build, tmp_path_factory):
    """The page of `service requests`."""
    file = tmp_path_factory.mktemp("requests") / "heap.html"
    return save(file, build("service"), "requests", options=["-r", 1])


def names(rows):
    return [(name.split()[0], figure) for name, figure in rows]


def test_table_graph_and_tooltips_have_files_and_lines(page, requests):
    page.open(requests)
    assert page.texts("#table tbody tr")[0] == f"5 MiB exact 50.0% parse ({BODY})"
    assert page.box("parse").text == f"parse {BODY} +1"
    tooltip = rf"parse 5 MiB \(exact\), 50.0% 4 MiB /\S+/{BODY} exact 1 MiB /\S+/{TOKEN} exact"
    assert re.fullmatch(tooltip, page.tooltip_of(page.box("parse")))
    page.click_row("parse")
    assert page.texts("#lines .line") == [f"5 MiB {BODY} exact", f"2 MiB {TOKEN} exact"]


@pytest.mark.parametrize("kind", ["inuse_space", "alloc_objects", "peak_space"])
@pytest.mark.parametrize("rate", [[], ["-r", "300K"]], ids=["default", "fixed"])
def test_errors_beside_the_figures_are_those_of_the_other_reports(
    build, show, page, tmp_path, rate, kind
):
    script = f"{build('revised')}; {build('revised')} caller"
    show(*rate, "--type", kind, "-o", "heap.md", "--", "sh", "-c", script)
    table = (tmp_path / "heap.md").read_text().partition("Largest call sites")[2]
    expected = re.findall(r"\| `(.*?)` \| `(.*?)` \| `(\w+) \(.*/(revised.c:\d+)\)` \|", table)
    assert any(bounds != "exact" for _, bounds, *_ in expected)
    for value, bounds, function, place in expected:
        row = f"{re.escape(f'{value} {bounds}')} .* {function} \\({place}\\)"
        assert any(re.fullmatch(row, text) for text in page.texts("#table tbody tr")), row


def test_namesakes_stay_apart(show, page, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.c").write_text(INIT.replace("NAME", name))
    (tmp_path / "main.cc").write_text(OVERLOADS)
    sources = ["first/util.c", "second/util.c", "main.cc"]
    subprocess.run(["cc", *FLAGS, *sources, "-o", "namesakes"], cwd=tmp_path, check=True)
    show("-o", "heap.txt", "-o", "heap.svg", "-o", "heap.folded", "--", "./namesakes")
    page.click("#tabs button", "Functions")
    assert names(page.figures())[0][1] == "4 MiB"
    inits = {("init first/util.c:2", "3 MiB"), ("init second/util.c:2", "3 MiB")}
    assert set(page.figures()[1:3]) == inits
    assert [figure for name, figure in page.figures() if name.startswith("load")] == 2 * ["2.5 MiB"]
    page.one("#bottom-up").click()
    assert len([label for label in page.boxes() if label.startswith(("init", "load"))]) == 4

    flat = re.findall(r"^ +([\d.]+) MiB .*%  (.*)", (tmp_path / "heap.txt").read_text(), re.M)
    assert [size for size, _ in flat] == ["4", "3", "3", "2.5", "2.5"]
    assert re.fullmatch(r"init \(.*/first/util.c:2\)", flat[1][1])
    assert "/second/util.c:2): 3 MiB" in (tmp_path / "heap.svg").read_text()
    assert ";first;init 3145728\n" in (tmp_path / "heap.folded").read_text()


def test_overloads_stay_apart_by_their_symbols_without_debug_information(show, page, tmp_path):
    (tmp_path / "main.cc").write_text(OVERLOADS.replace("first() && second() && ", ""))
    subprocess.run(["cc", *FLAGS, "-g0", "main.cc", "-o", "bare"], cwd=tmp_path, check=True)
    show("-o", "heap.txt", "--", "./bare")
    page.click("#tabs button", "Functions")
    assert set(page.figures()[1:3]) == {(f"load _Z4load{each}", "2.5 MiB") for each in "id"}
    assert "  load (_Z4loadd)\n" in (tmp_path / "heap.txt").read_text()


def test_lambdas_stay_apart_and_a_change_leads_to_its_overload(show, page, tmp_path):
    (tmp_path / "main.cc").write_text(LAMBDAS)
    subprocess.run(["c++", "-g", "-O1", "main.cc", "-o", "lambdas"], cwd=tmp_path, check=True)
    show("-r", 1, "-o", "base.pb.gz", "--", "./lambdas")
    show("-r", 1, "--baseline", "base.pb.gz", "--", "./lambdas", "more")
    page.click(".change a", "put")
    assert page.text("#details").startswith(f"× put {tmp_path}/main.cc:4 2 MiB")
    page.click("#tabs button", "Functions")
    lambdas = [("operator() main.cc:7", "5 MiB"), ("operator() main.cc:6", "3 MiB")]
    assert page.figures()[:2] == lambdas


def test_processes_and_threads_have_tables_and_filters(build, show, page):
    show("--", build("service"), "workers")
    page.click("#tabs button", "5 processes")
    assert [figure for _, figure in page.figures()] == ["40 MiB", "5 MiB", "3 MiB", "2 MiB", "0 B"]
    ended = [f"exited with status {status}" for status in (0, 7)]
    assert page.texts("#table td.words")[:3] == [*ended, "was killed by signal 15 (SIGTERM)"]

    page.all("#table tbody tr")[1].click()
    pid = page.texts("tr[aria-current] .figure")[-1]
    assert (page.chosen("process"), page.text("#total")) == (f"{pid} (service)", "5 MiB (exact)")
    page.click("#tabs button", "Threads")
    assert page.figures()[:2] == [("cache", "3 MiB"), ("service", "2 MiB")]
    page.one("#search").send_keys("targets/service.c")
    assert page.figures()[:2] == [("cache", "3 MiB"), ("service", "2 MiB")]
    page.press(Keys.ESCAPE, "fill_")
    assert page.figures()[0] == ("cache", "3 MiB") and ("service", "0 B") in page.figures()
    page.press(Keys.ESCAPE)
    page.click_row("cache")
    page.click("#tabs button", "Call sites")
    assert names(page.figures()) == [("fill_cache", "3 MiB")] and page.chosen("thread") == "cache"
    page.choose("process", "all processes")
    assert page.total() == 42 * MIB and not any("work " in label for label in page.boxes())
    page.box("fill_cache").click()
    page.choose("thread", "service")
    assert page.text("#total").endswith("the zoomed box has nothing here")


def test_table_total_and_matches_follow_the_zoom(page, requests):
    page.open(requests).box("reload").click()
    assert page.text("#total") == "3 MiB (exact) in the zoom, 30.0% of 10 MiB"
    assert {figure for _, figure in page.figures()} == {"1 MiB"}
    assert page.box("reload").size["width"] == page.box("all").size["width"]
    page.one("#search").send_keys("HEAD")
    assert page.text("#matched") == "1 MiB (exact), 33.3% matched"
    assert names(page.figures()) == [("parse_header", "1 MiB")] and len(page.boxes(".match")) == 1
    page.one("#reset").click()
    assert page.text("#matched") == "3 MiB (exact), 30.0% matched"
    assert names(page.figures()) == [("parse_header", "3 MiB")] and len(page.boxes(".match")) == 2


@pytest.mark.parametrize("table", ["Call sites", "Functions"])
def test_row_selects_exactly_its_function_and_escape_clears_it(page, requests, table):
    page.open(requests).click("#tabs button", table)
    page.click_row("parse")
    assert [label.split()[0] for label in page.boxes(".match")] == ["parse", "parse"]
    assert "7 MiB (exact), of which 5 MiB (exact) itself" in page.text("#details")
    serve, reload = page.texts("#callers .line")
    assert serve == f"5 MiB serve {SERVE} exact" and reload.startswith("2 MiB reload ")
    assert re.fullmatch(r"Callees 2 MiB make_token service.c:\d+ exact", page.text("#callees"))
    page.click("#callers a", "serve")
    assert page.text("#details h2") == "serve"
    page.press(Keys.ESCAPE)
    assert page.boxes(".match") == [] and not page.one("#details").is_displayed()


def test_bottom_up_starts_at_the_call_sites(page, requests):
    page.open(requests).one("#bottom-up").click()
    tops = [label.split()[0] for label in page.boxes()[:6]]
    assert tops == ["all", "parse", "parse_header", "make_token", "serve", "reload"]
    page.box("serve").click()
    assert page.total() == 4 * MIB and names(page.figures()) == [("parse", "4 MiB")]


def test_recursion_counts_once(start, attach, page, tmp_path):
    target = start("recursion")
    tracer = attach(target, "-o", "heap.html")
    target.work("30")
    tracer.finish()
    page.open(tmp_path / "heap.html", "table=functions").click_row("descend")
    assert page.text("tr[aria-current]").startswith("100 B exact 100 B exact 100.0% descend")
    assert page.text("#callees").startswith("Callees 100 B descend")


def explore_and_return(page, file):
    """Makes a view, leaves the page, and goes back through all of that."""

    def seen():
        controls = [page.chosen("type"), page.one("#search").get_attribute("value")]
        return [*controls, page.text("#total, #matched, #table, #details"), page.boxes()]

    page.open(file)
    first = seen()
    assert page.total() == 10 * MIB and "grew by 10" in page.text("#findings")
    page.choose("type", "alloc_objects")
    page.box("serve").click()
    page.one("#search").send_keys("parse")
    page.click_row("parse_header")
    last = seen()
    assert last[:2] == ["alloc_objects", "parse"] and page.total() == 3
    assert "serve" in page.text("#callers") and BODY in page.tooltip_of(page.box("parse"))

    link = page.browser.current_url
    page.browser.get("about:blank")
    page.browser.back()
    assert seen() == last
    page.browser.refresh()
    assert seen() == last
    for _ in range(4):
        page.browser.back()
    wait_until(lambda: page.chosen("type") == first[0], "the first view is back")
    assert seen() == first
    page.open(file, link.partition("#")[2])
    assert seen() == last
    page.press(Keys.ESCAPE, Keys.ESCAPE, Keys.ESCAPE)
    assert page.total() == 6


def test_view_lives_in_the_url(page, requests):
    explore_and_return(page, requests)


def test_main_path_in_firefox(requests, tmp_path):
    with start_firefox(tmp_path) as browser:
        explore_and_return(Page(browser), requests)
        assert len(Page(browser).all("#timeline [data-site] polyline")) == 3


def test_what_a_url_names_and_the_profile_lacks_is_left_out(page, requests):
    page.open(requests, "type=x&process=0&thread=x&zoom=x.y&function=x&site=%3Cb%3E&table=x&sort=%")
    assert (page.chosen("type"), page.total(), len(page.figures())) == ("inuse_space", 10 * MIB, 3)


def test_keyboard_reaches_the_table_and_zooms(page, requests):
    page.open(requests).press("/", "token")
    assert names(page.figures()) == [("make_token", "2 MiB")]
    page.press(Keys.ESCAPE)

    def tab_to(words):
        for _ in range(12):
            page.press(Keys.TAB)
            if page.focused().startswith(words):
                return
        pytest.fail(f"Tab does not reach {words}")

    tab_to("5 MiB")
    page.press(Keys.DOWN, Keys.ENTER)
    assert page.text("#details h2") == "parse_header" and "parse_header" in page.focused()
    assert len(page.all("#table tr[tabindex='0']")) == 1
    page.press(Keys.ESCAPE)
    tab_to("all")
    while not page.focused().startswith("serve"):
        before = page.focused()
        page.press(Keys.DOWN)
        assert page.focused() != before
    page.press(Keys.RIGHT)
    assert page.text("#tooltip").startswith("reload 3 MiB (exact)")
    page.press(Keys.ENTER)
    assert page.total() == 3 * MIB and page.focused().startswith("reload")
    page.press(Keys.UP, Keys.ENTER)
    assert page.total() == 10 * MIB


def test_narrow_screen_has_whole_names_and_nothing_beyond_its_edge(page, requests):
    with page.screen(NARROW):
        page.open(requests, "table=functions").click_row("parse_header")
        assert page.run("return document.documentElement.scrollWidth") == NARROW[0]
        assert page.run("return arguments[0].scrollWidth", page.one("#table")) < NARROW[0]
        assert all(cell.size["width"] > 300 for cell in page.all("td.name"))
        assert page.one("tr[aria-current] .name").size["height"] < 25
        page.box("serve").click()
        assert page.total() == 7 * MIB


def luminance(color):
    def linear(channel):
        return channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4

    red, green, blue = (linear(int(each) / 255) for each in re.findall(r"\d+", color)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_of_wcag_in_either_scheme(page, requests, scheme):
    script = """return [...document.querySelectorAll(arguments[0])].map((each) => {
        let back = each;
        while (getComputedStyle(back).backgroundColor === "rgba(0, 0, 0, 0)")
            back = back.parentNode;
        return [getComputedStyle(each).color, getComputedStyle(back).backgroundColor];
    })"""
    with page.screen(NARROW, scheme):
        page.open(requests).click_row("parse")
        ground = luminance(page.one("body").value_of_css_property("background-color"))
        assert ground < 0.05 if scheme == "dark" else ground > 0.9
        for pair in page.run(script, "h1, h2, a, td, select, .place, .bounds, #flame div"):
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_table_sorts_and_has_all_its_rows(show, page, tmp_path):
    count = 150
    function = "__attribute__((noipa)) void f{:03}() {{ kept = malloc({}); }}"
    lines = [function.format(n, n + 1) for n in range(count)]
    calls = "".join(f"f{n:03}();" for n in range(count))
    head = "#include <stdlib.h>\nvoid *volatile kept;"
    (tmp_path / "wide.c").write_text("\n".join([head, *lines, f"int main() {{ {calls} }}"]))
    subprocess.run(["cc", *FLAGS, "wide.c", "-o", "wide"], cwd=tmp_path, check=True)
    show("-r", 1, "--", "./wide")
    expected = [(f"f{n:03}", f"{n + 1} B") for n in range(count)]

    # A reader who holds the End key is at the end again before the new rows are first drawn.
    stay_at_the_end = """
        const toEnd = () => (arguments[0].scrollTop = 1e6);
        new MutationObserver(toEnd).observe(arguments[0].querySelector("tbody"), {childList: true});
        toEnd();"""
    page.run(stay_at_the_end, page.one("#table"))
    wait_until(lambda: len(page.figures()) == count, "the table has all its rows")
    assert names(page.figures()) == expected[::-1]
    for column, order in [("in use", 1), ("call site", 1), ("call site", -1), ("in use", -1)]:
        page.click("th button", column)
        assert names(page.figures())[:10] == expected[::order][:10]
    page.click("th button", "call site")
    page.click("#legend button", "f149")
    row, pane = (page.one(each).rect for each in ("tr[aria-current]", "#table"))
    assert pane["y"] < row["y"] < pane["y"] + pane["height"]


def test_graph_of_20000_stacks_has_only_boxes_that_can_be_seen(start, attach, page, tmp_path):
    target = start("many_stacks")
    tracer = attach(target, "-o", "heap.html", "--type", "alloc_objects")
    target.work("20000 1")
    tracer.finish()
    assert page.open(tmp_path / "heap.html").total() == 20_000
    assert 50 < len(page.boxes()) < 1000 and page.boxes(".narrow")
    for total in (10_000, 5000):
        page.one("#flame div:not([style*='width: 100%'])").click()
        assert page.total() == total


def test_suppressed_site_is_marked(build, page, tmp_path):
    save(tmp_path / "heap.pb.gz", build("service"), "requests", options=["-r", 1])
    run(tmp_path, "report", "heap.pb.gz", "--suppress", "^reload$", "-o", "heap.html")
    rows = page.open(tmp_path / "heap.html").figures()
    assert rows[0] == (f"parse ({BODY})", "4 MiB")
    assert (f"parse ({BODY}) suppressed", "1 MiB") in rows
    assert "Suppression '^reload$' matched 3 stacks" in page.text(".caveats")
