"""The summary and JSON split the change in RSS by its causes, and lead with the largest."""

import os
import signal
import subprocess

import pytest

from harness import procfs
from harness.growth import MEBIBYTE, GrowthRun
from harness.programs import FLAGS, SOURCES
from harness.unharmed import assert_says

pytestmark = pytest.mark.only_fast

CAUSES = "blocks mappings thread_stacks allocator older_mappings huge_pages code rest".split()


@pytest.fixture
def grow(attach, tmp_path):
    """grow(target, *lines) is a run with default options, during which the target does that."""

    def grow(target, *lines, options=(), ends="the run"):
        tracer = attach(target, "-o", tmp_path / "heap.json", *options, rate="auto")
        for line in lines:
            target.work(line)
        if ends == "the run":
            tracer.stop()
        else:
            target.finish()
        return GrowthRun(tracer, tmp_path / "heap.json")

    return grow


def assert_cause(run, cause, mebibytes):
    growth = run.growth
    assert sum(growth[each] for each in CAUSES) == growth["rss"]
    assert growth[cause] == pytest.approx(mebibytes * MEBIBYTE, rel=0.1), run.stderr
    assert abs(growth["rest"]) < MEBIBYTE, run.stderr
    for other in set(CAUSES) - {cause}:
        assert abs(growth[other]) < growth[cause] / 4, run.stderr


WAYS = [
    ("leak_map 32", "mappings", 32, "new mappings, led by leak_map"),
    ("file_map 32", "mappings", 32, "new mappings, led by file_map"),
    ("raw_map 32", "mappings", 32, "new mappings, led by [untraced mapping anonymous]"),
    ("large_block 32", "blocks", 32, "live blocks, led by large_block"),
    ("small_blocks 32", "blocks", 32, "live blocks, led by small_blocks"),
    ("holes 32", "allocator", 31, "memory that the allocator keeps"),
    ("waiting_thread 64", "thread_stacks", 17, "thread stacks, led by waiting_thread"),
    ("deep_stack 6", "thread_stacks", 6, "thread stacks, led by [older thread stacks]"),
    ("touch_older_mapping 32", "older_mappings", 32, "led by [older mapping anonymous]"),
    ("touch_data 32", "older_mappings", 32, "/growth]"),
]


@pytest.mark.parametrize("ends", ["the run", "the target"])
@pytest.mark.parametrize("line, cause, mebibytes, lead", WAYS, ids=[way[0] for way in WAYS])
def test_summary_leads_with_the_cause(start, grow, line, cause, mebibytes, lead, ends):
    run = grow(start("growth"), line, ends=ends)
    assert_cause(run, cause, mebibytes)
    assert_says(run.lead, "RSS grew by", "mostly in", lead)
    assert f"growth: {run.lead}" in run.profile.comments


def test_total_is_the_kernels(start, grow):
    target = start("growth")
    before = procfs.kibibytes(target.pid, "RssAnon")
    run = grow(target, "leak_map 16", "small_blocks 8", "holes 4")
    after = procfs.kibibytes(target.pid, "RssAnon")
    assert run.growth["rss"] == pytest.approx((after - before) << 10, abs=MEBIBYTE)
    for cause, mebibytes in ("mappings", 16), ("blocks", 8), ("allocator", 4):
        assert run.growth[cause] == pytest.approx(mebibytes * MEBIBYTE, rel=0.06)


def test_stacks_of_ended_threads_belong_to_the_line_that_made_them(start, grow):
    run = grow(start("growth"), "unjoined 500")
    assert_cause(run, "thread_stacks", 500 * 20 / 1024)
    assert_says(run.lead, "thread stacks, led by unjoined (")


def test_first_touches_of_older_blocks_are_told_from_free_memory(start, grow):
    run = grow(start("growth"), "touch_older_block 32")
    assert_cause(run, "blocks", 32)
    assert_says(run.lead, "live blocks, led by [older blocks")


def test_without_a_walk_they_are_not_called_free_memory(start, grow):
    run = grow(start("growth"), "touch_older_block 32", "large_block 1", options=["--no-walk"])
    assert not run.growth["walked"]
    assert "older" in run.lead and "free memory" not in run.lead


def test_empty_parts_of_huge_pages_are_a_cause(start, grow):
    run = grow(start("growth", "huge"), "sparse_huge 16")
    assert run.growth["huge_pages"] > 0.9 * run.growth["rss"] > 16 * MEBIBYTE, run.stderr
    assert_says(run.lead, "huge pages")


def test_huge_pages_of_jemalloc_are_not_blamed_on_it(start, grow):
    environment = os.environ | {"MALLOC_CONF": "thp:always,narenas:64"}
    run = grow(start("growth", "huge", flags=("-ljemalloc",), env=environment), "new_arena 16")
    assert run.growth["huge_pages"] > 0.8 * run.growth["rss"] > 12 * MEBIBYTE, run.stderr
    assert_says(run.lead, "huge pages")


@pytest.mark.parametrize("library", ["jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2"])
def test_other_allocators_mappings_do_not_count_twice(start, grow, library):
    target = start("growth", env=os.environ | {"LD_PRELOAD": f"lib{library}"})
    run = grow(target, "large_block 40", "small_blocks 40", "leak_map 16")
    assert run.growth["mappings"] == pytest.approx(16 * MEBIBYTE, abs=MEBIBYTE), run.stderr
    assert run.growth["blocks"] == pytest.approx(80 * MEBIBYTE, rel=0.15), run.stderr
    # The total has sampled blocks in it. Counted twice, they would add 80 MiB.
    tolerance = min(3 * run.total["error"] + 2 * MEBIBYTE, 60 * MEBIBYTE)
    assert run.total["value"] == pytest.approx(96 * MEBIBYTE, abs=tolerance)


@pytest.mark.parametrize("ends", ["the run", "the target"])
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musls_blocks_mappings_and_stacks_are_told_apart(spawn, grow, tmp_path, flags, ends):
    program = tmp_path / "growth"
    subprocess.run(["musl-gcc", *FLAGS, *flags, SOURCES / "growth.c", "-o", program], check=True)
    target = spawn(program)
    target.expect("ready")
    lines = ["large_block 24", "small_blocks 24", "leak_map 16", "waiting_thread 16"]
    run = grow(target, *lines, ends=ends)
    for cause, mebibytes in ("mappings", 16), ("blocks", 48), ("thread_stacks", 4.2):
        assert run.growth[cause] == pytest.approx(mebibytes * MEBIBYTE, rel=0.15), run.stderr


def test_launch_that_is_killed_still_has_its_causes(build, launch, tmp_path):
    tracer = launch(build("growth"), options=["-r", "auto"])
    tracer.send("leak_map 32")
    assert [tracer.lines.line(), tracer.lines.line()] == ["ready", "done"]
    os.kill(tracer.command_pid(), signal.SIGTERM)
    assert tracer.wait() == 128 + signal.SIGTERM
    assert tracer.report()["processes"][0]["growth"]["mappings"] >= 32 * MEBIBYTE
    assert_says(tracer.stderr, "mostly in new mappings, led by leak_map")


def test_mappings_that_replace_older_ones_are_not_growth(start, grow):
    target = start("growth")
    target.work("touch_older_mapping 48")
    run = grow(target, "replace_older 48", "large_block 8")
    assert_cause(run, "blocks", 8)
    assert_says(run.lead, "led by large_block")


def test_gain_that_a_loss_hides_is_told(start, grow):
    target = start("growth")
    target.work("touch_older_block 64")
    run = grow(target, "leak_map 16", "free_older_block 1")
    assert_says(run.lead, "RSS changed by -4", "but gained 16 MiB in new mappings, led by leak_map")


def test_site_is_one_of_the_process_that_grew_most(start, grow):
    children = ["child_allocates 12"] * 3
    run = grow(start("growth"), *children, "large_block 20", options=["--follow-forks"])
    assert_says(run.lead, f"of {run.report['processes'][0]['pid']} ", "led by large_block")


def test_json_has_the_stacks_of_mappings_by_default(start, grow):
    run = grow(start("growth"), "leak_map 8", "large_block 1")
    assert run.report["top_stacks"][0]["stack"][0]["function"] == "large_block"
    assert run.report["top_resident_stacks"][0]["stack"][0]["function"] == "leak_map"


def test_early_dump_names_the_mappings(start, attach):
    target = start("growth")
    tracer = attach(target, "--dump-above", "20M", rate="auto")
    target.work("leak_map 32")
    tracer.wait_for_message("    leak_map (")
    assert_says(tracer.stderr, "MiB of mappings in")


def test_little_growth_is_not_explained(start, grow):
    run = grow(start("growth"), "leak_map 1")
    assert run.growth["mappings"] == MEBIBYTE and "grew by" not in run.stderr


@pytest.mark.parametrize("options", [(), ("-d", "1s")], ids=["exit", "detach"])
def test_titles_are_those_at_the_end(build, launch, options):
    tracer = launch(build("titles"), options=options)
    assert tracer.lines.line() == "ready"
    if options:
        tracer.wait_for_message("Wrote")
    tracer.process.stdin.close()
    assert tracer.wait() == 0
    worker = tracer.report()["processes"][1]
    assert (worker["name"], worker["command"].rstrip()) == ("WORKER", "WORKER idle")
