"""Every output format gives the same figures, and escapes function names."""

import json
import re
import subprocess
import xml.etree.ElementTree as xml

import pytest

pytestmark = pytest.mark.only_fast

FORMATS = ["folded", "txt", "svg", "html"]
OUTPUTS = [word for each in FORMATS for word in ("-o", f"heap.{each}")]
HOSTILE = "</script><b>"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("rate", [1, "3K"])
@pytest.mark.parametrize("kind", ["alloc_objects", "inuse_space", "peak_space"])
def test_all_formats_agree_on_the_total(build, launch, page, tmp_path, kind, rate):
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
    assert page.open(tmp_path / "heap.html").total() == total


def test_headline_of_the_peak_is_not_the_sum_of_several_peaks(build, launch, page, tmp_path):
    script = f"{build('doomed')} spike; {build('doomed')} spike; :"
    options = [*OUTPUTS, "--type", "peak_space", "--fail-above", "inuse_space=1K"]
    assert launch("sh", "-c", script, options=options).wait() == 3
    page.open(tmp_path / "heap.html")
    for headline in (
        page.text("#total"),
        xml.parse(tmp_path / "heap.svg").find(f"{SVG}text").text.partition(" is ")[2],
        (tmp_path / "heap.txt").read_text().partition(": ")[2],
    ):
        assert re.match(r"4 MiB \(.*\) in all processes together; .* add up to 8 MiB", headline)
    assert page.text(".finding").startswith("Budget exceeded: ")


def test_text_has_flat_and_cumulative_figures_and_the_largest_stacks(build, launch, tmp_path):
    launch(build("doomed"), "spike", options=["-o", "heap.txt", "--type", "peak_space"]).profile()
    text = (tmp_path / "heap.txt").read_text()
    assert re.search(r"\n +3 MiB +75.00% +75.00% +3 MiB +75.00% +spike\n +1 MiB +25.00% +100", text)
    assert re.search(r"\n +0 B +0.00% +100.00% +4 MiB +100.00% +main\n", text)
    assert re.search(r"\n2 MiB in blocks of up to 2 MiB.*\n    spike \(.*doomed.c:\d+\)\n", text)


def test_hostile_name_stays_text_everywhere(build, launch, page, tmp_path):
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
    page.open(tmp_path / "heap.html")
    assert page.box(shown).text.startswith(shown) and shown in page.text("#findings")
    assert page.all("b") == []


def test_svg_ends_a_cut_name_with_an_ellipsis(build, launch, tmp_path):
    name = "parse_header_with_a_name_that_is_too_long_for_a_fifth_of_the_graph"
    renaming = ["objcopy", "--redefine-sym", f"parse_header={name}", build("service", "-g0")]
    subprocess.run([*renaming, "long"], cwd=tmp_path, check=True)
    launch("./long", "requests", options=["-o", "heap.svg"]).profile()
    boxes = xml.parse(tmp_path / "heap.svg").iter(f"{SVG}g")
    shown = {(box[0].text.partition(":")[0], box[2].text) for box in boxes if len(box) > 2}
    assert {text for whole, text in shown if whole == name} == {f"{name[:14]}…", f"{name[:30]}…"}
    assert all(text == whole for whole, text in shown if whole != name)


def test_json_has_its_version_and_the_quality_of_the_data(build, launch):
    tracer = launch(build("doomed"), "return", options=["-o", "json:-"])
    tracer.lines.read_to_end()
    report = json.loads(tracer.lines.text)
    assert (tracer.wait(), report["format"], report["version"]) == (0, "cmemprof-attach", 1)
    report["quality"].pop("waiting_share", None)  # Traps may have taken long enough for it.
    assert report["quality"] == {
        "exact": True, "lost": False, "samples": 17, "lowest_rate": 1, "highest_rate": 1,
        "complete_stacks": 1, "named_frames": 1, "warnings": [], "incomplete": False,
    }
