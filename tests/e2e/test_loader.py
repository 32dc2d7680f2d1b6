"""A load or unload is followed by the loader's list, at a cost that the rest of the process does
not change. Nothing is missed that a scan of all mappings would find."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import procfs
from harness.cpu import CPU
from harness.faults import with_preload
from harness.glibcs import debian_glibc, old_glibc
from harness.programs import FLAGS, SOURCES
from harness.unharmed import assert_detached, assert_says
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

HOST = "many_libraries"
SHARED = ("-shared", "-fPIC")
BARE = (*SHARED, "-nostdlib")  # any C library can load it
BUDGET = ("--fail-above", "inuse_space=1M")


@pytest.fixture(params=["by_query", "by_text"])
def kernel(request, build):
    """Options for attach(). Before Linux 6.11, mappings can only be read as text."""
    return {} if request.param == "by_query" else with_preload(build("old_maps_shim", *SHARED), {})


@pytest.fixture
def plugin(build):
    return build("plugin", *BARE)


@pytest.fixture
def allocator(build):
    return build("unloaded_allocator", *BARE)


def obey(target, *steps):
    """Each step is a library and the commands for it."""
    for library, commands in steps:
        for command in commands.split():
            target.work(f"{command} {library}")


def needing(*libraries):
    return (*BARE, "-Wl,--no-as-needed", *libraries)


def reads_of_cycles(target, tracer, library):
    """The bytes that the profiler reads for 10 loads and unloads, and its calls to do so."""

    def counters():
        lines = Path(f"/proc/{tracer.pid}/io").read_text().splitlines()
        fields = dict(line.split(": ") for line in lines)
        return int(fields["rchar"]), int(fields["syscr"])

    before = counters()
    obey(target, (library, "cycle " * 10))
    return [now - then for now, then in zip(counters(), before)]


def test_load_does_not_read_all_mappings(build, start, attach, kernel):
    """The library is too large for a gap above the mappings."""
    library = build("plugin", *BARE, "-Wl,-z,max-page-size=0x400000,-z,noseparate-code,-z,norelro")
    target = start(HOST)
    obey(target, ("-", "crowd"))
    tracer = attach(target, "--no-walk", rate="auto", **kernel)
    size, _ = reads_of_cycles(target, tracer, library)
    assert size < len(Path(f"/proc/{target.pid}/maps").read_bytes())


def test_load_does_not_visit_every_library(start, attach, plugin, tmp_path):
    target = start(HOST)
    copies = [shutil.copy(plugin, tmp_path / f"{number}.so") for number in range(200)]
    obey(target, *((copy, "open") for copy in copies))
    tracer = attach(target, "--no-walk", rate="auto")
    obey(target, (plugin, "cycle"))  # the first report copies the list
    _, calls = reads_of_cycles(target, tracer, plugin)
    assert calls < 5 * len(copies)


def start_linked(way, build, spawn, directory):
    if way == "musl":
        program = directory / HOST
        subprocess.run(["musl-gcc", *FLAGS, SOURCES / f"{HOST}.c", "-o", program], check=True)
        return spawn(program)
    if way == "run by its loader":
        return spawn(CPU.loader, build(HOST))
    flags = {
        "glibc": tuple,
        "no PIE": lambda: ("-no-pie",),
        "static": lambda: ("-static", "-Wl,--no-warnings"),
        "static PIE": lambda: ("-static-pie", "-Wl,--no-warnings"),
        "glibc 2.17": lambda: (*old_glibc("2.17"), "-ldl"),
        "latest glibc": lambda: debian_glibc("sid"),
    }
    return spawn(build(HOST, *flags[way]()))


@pytest.mark.parametrize(
    "way",
    ["glibc", "no PIE", "static", "static PIE", "glibc 2.17", "latest glibc", "musl"]
    + ["run by its loader"],
)
def test_allocator_is_hooked_before_it_runs_with_any_loader(
    build, spawn, attach, allocator, tmp_path, way
):
    other = build("unloaded_allocator", *BARE, "-Dmalloc=no_allocator", "-Dfree=no_free")
    target = start_linked(way, build, spawn, tmp_path)
    target.expect("ready")
    tracer = attach(target)
    obey(target, (other, "cycle cycle"), (allocator, "open use close"), (other, "cycle"))
    obey(target, (allocator, "open use close"))
    assert tracer.finish().at("use_allocator").alloc_objects == 2
    assert "warning" not in tracer.stderr


@pytest.mark.parametrize("how", ["dependency", "filter", "namespace", "high address"])
def test_allocator_is_hooked_however_it_enters_the_process(
    build, start, attach, kernel, plugin, allocator, how
):
    library = {
        "dependency": lambda: build("plugin", *needing(allocator)),
        "filter": lambda: build("plugin", *BARE, f"-Wl,--filter={allocator}"),
        "namespace": lambda: allocator,
        "high address": lambda: build("unloaded_allocator", *BARE, "-Wl,-Ttext-segment=0x70000000"),
    }[how]()
    target = start(HOST)
    code = target.code()
    tracer = attach(target, **kernel)
    load = "isolate" if how == "namespace" else "open"
    obey(target, *[(plugin, "cycle"), (library, f"{load} use close")] * 2)
    assert tracer.finish().at("use_allocator").alloc_objects == 2
    assert "warning" not in tracer.stderr
    assert_detached(target, code)


def test_libraries_are_named_whatever_the_order_of_unloading(
    build, start, attach, kernel, plugin, tmp_path
):
    """Each new library is likely to get the addresses of the one that has just gone."""
    old = [shutil.copy(plugin, tmp_path / f"old{number}.so") for number in range(5)]
    successor = build("plugin", *BARE, "-DSITE=site_of_a_successor")
    new = [shutil.copy(successor, tmp_path / f"new{number}.so") for number in range(5)]
    missing = shutil.copy(plugin, tmp_path / "missing.so")
    broken, pair = (build("plugin", *needing(path)) for path in (missing, successor))
    Path(missing).unlink()

    target = start(HOST)
    obey(target, (old[0], "open"))
    tracer = attach(target, **kernel)
    obey(target, *((path, "open") for path in old[1:]), (pair, "open"))
    for index in 2, 0, 4, 1, 3:
        obey(target, (old[index], "run close"), (new[index], "open run"), (broken, "fail"))
    obey(target, (pair, "run close"), (successor, "open run"))
    profile = tracer.finish()
    assert profile.at("plugin_site").alloc_objects == 6
    assert profile.at("site_of_a_successor").alloc_objects == 6
    assert "warning" not in tracer.stderr


def test_unloaded_library_is_let_go_at_once(start, attach, kernel, plugin, tmp_path):
    paths = [shutil.copy(plugin, tmp_path / f"{number}.so") for number in range(5)]
    target = start(HOST)
    tracer = attach(target, **kernel)
    obey(target, *((path, "open") for path in paths))
    for index in 2, 0, 4, 1, 3:
        assert str(paths[index]) in Path(f"/proc/{tracer.pid}/maps").read_text()
        obey(target, (paths[index], "close"))
        assert str(paths[index]) not in Path(f"/proc/{tracer.pid}/maps").read_text()


def test_hook_that_vanishes_before_its_library_is_unloaded_is_reported(start, attach, allocator):
    target = start(HOST)
    tracer = attach(target, *BUDGET)
    obey(target, (allocator, "open use discard use close"))
    tracer.stop()
    assert_says(tracer.stderr, "budget undecided", "unloaded_allocator", "were lost")


@pytest.fixture
def one_page_allocator(build):
    return build("unloaded_allocator", *BARE, "-Wl,-z,noseparate-code")


@pytest.mark.parametrize("end", ["detach", "exit"])
def test_allocator_that_the_program_maps_is_found_by_the_last_scan(
    start, attach, plugin, one_page_allocator, end
):
    target = start(HOST)
    tracer = attach(target, *BUDGET)
    obey(target, (plugin, "cycle"), (one_page_allocator, "map"), (plugin, "cycle"))
    if end == "detach":
        tracer.stop()
    assert target.finish() == 0 and tracer.wait() == 0
    assert_says(tracer.stderr, "budget undecided", "ran on before", "unloaded_allocator")


def test_allocator_that_the_program_maps_is_hooked_after_many_loads(
    start, attach, plugin, one_page_allocator
):
    target = start(HOST)
    tracer = attach(target, "-v")
    mappings = Path(f"/proc/{target.pid}/maps").read_text().count("\n")
    obey(target, (plugin, "cycle"), (one_page_allocator, "map"), (plugin, "cycle " * 2 * mappings))
    tracer.stop()
    hooked = [line for line in tracer.stderr.splitlines() if "hooked malloc" in line]
    assert str(one_page_allocator) in hooked[-1]


@pytest.mark.only_on("x86_64")  # Elsewhere the gap between segments keeps the file mapped.
def test_code_that_strays_between_loads_is_reported(start, attach):
    target = start("moves_code", "libjemalloc", flags=("-ljemalloc",))
    tracer = attach(target, *BUDGET)
    for line in ["everything", "load"]:
        target.work(line)
    tracer.stop()
    assert_says(tracer.stderr, "budget undecided", "an allocator in it would not be seen")


def test_profile_in_the_midst_of_a_load_finds_no_gap(launch, tmp_path):
    """The loader has mapped the allocator, and waits to open the next library, which is a pipe."""
    pipe = tmp_path / "libpipe.so"
    os.mkfifo(pipe)
    tracer = launch("env", f"LD_PRELOAD=libjemalloc.so.2:{pipe}", "true")
    pid = tracer.command_pid()
    with open(pipe, "wb"):
        assert any("libjemalloc" in line for line in procfs.mappings(pid))
        tracer.signal(signal.SIGUSR1)
        wait_until(tracer.output.exists, "a profile is written")
    assert tracer.profile().samples
    assert "warning" not in tracer.stderr
