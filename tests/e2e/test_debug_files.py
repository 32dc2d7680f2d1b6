"""Debug files are found, checked, and asked for over the network only on request."""

import fcntl
import functools
import http.server
import os
import shutil
import threading

import pytest

from harness.faults import with_preload
from harness.saved import report, save, top_functions
from harness.unharmed import assert_says, untouched
from harness.waiting import TIMEOUT, wait_until
from harness.ways import (
    NO_EH_FRAME, Way, build_id, shell, split_by_build_id, split_by_debug_link, split_debug_info
)


def profile_of(program, spawn, attach, *options, **tracer_options):
    target = spawn(program)
    target.read_line()
    tracer = attach(target, *options, **tracer_options)
    target.work(2)
    return tracer, tracer.finish()


def test_static_stripped_program_is_refused_and_works_with_its_debug_file(spawn, attach, tmp_path):
    program = Way(flags="-static", after=split_by_build_id).build(tmp_path)
    target = spawn(program)
    target.read_line()
    with untouched(target):
        tracer = attach(target, wait=False)
        assert tracer.wait() == 1
    assert_says(tracer.stderr, "no allocator", "--debug-dir")
    assert profile_of(program, spawn, attach, "--debug-dir", "debug")[1].through("site_malloc")


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"], ids=["build id", "checksum"])
def test_debug_file_of_another_build_is_not_used(spawn, attach, tmp_path, flags):
    program = Way(flags=flags, after=split_by_debug_link(".")).build(tmp_path, "wanted")
    Way(flags=f"{flags} -O1", after=split_by_debug_link(".")).build(tmp_path)
    tracer, profile = profile_of(program, spawn, attach)
    assert profile.samples and not profile.through("site_malloc")
    assert_says(tracer.stderr, "of another build", "No debug information for wanted", "--debug-dir")
    assert "100% of frames" not in tracer.stderr


def test_debug_dir_must_be_a_directory(tool):
    tracer = tool("--debug-dir", "/dev/null", "--", "true")
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "not a directory")


@pytest.fixture
def answering():
    """An event. While it is clear, the debuginfod server keeps its clients waiting."""
    event = threading.Event()
    event.set()
    return event


@pytest.fixture
def server(tmp_path, answering):
    """A debuginfod server for tmp_path/served on loopback. Yields an environment that points to the
    server, and the list of the paths requested."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            answering.wait(2 * TIMEOUT)
            super().do_GET()

        def log_message(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever).start()
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{running.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        yield os.environ | settings, requests
        answering.set()
        running.shutdown()


@pytest.mark.parametrize("flags", ["", "-static"])
def test_debuginfod_is_used_only_on_request(spawn, attach, tmp_path, server, flags):
    environment, requests = server
    program = Way(flags=flags).build(tmp_path)
    plain = shutil.copy(program, tmp_path / "plain")
    shell("strip --strip-debug plain", tmp_path)
    split_debug_info(program, tmp_path / "served" / "buildid" / build_id(program) / "debuginfo")

    profile_of(plain, spawn, attach, env=environment)
    assert requests == []
    _, profile = profile_of(program, spawn, attach, "--debuginfod", env=environment)
    assert profile.through("site_malloc")[0].stack[0].line > 0


def test_debuginfod_needs_a_server(tool):
    tracer = tool("--debuginfod", "--", "true", env=os.environ | {"DEBUGINFOD_URLS": ""})
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "DEBUGINFOD_URLS")


@pytest.fixture
def served_program(build, tmp_path):
    """served_program(*flags) is one_leak.c, with its symbols on the debuginfod server alone."""

    def served_program(*flags):
        program = shutil.copy(build("one_leak", *flags), tmp_path / "program")
        split_debug_info(program, tmp_path / "served" / "buildid" / build_id(program) / "debuginfo")
        return program

    return served_program


def test_saved_profile_is_named_by_debuginfod_on_request(tmp_path, server, served_program):
    environment, requests = server
    program = served_program()
    file = save(tmp_path / "heap.pb.gz", program)
    program.unlink()
    assert top_functions(report(file, env=environment)) == [None] and requests == []
    assert top_functions(report(file, "--debuginfod", env=environment)) == ["site_one"]


@pytest.mark.only_fast
def test_launched_program_does_not_wait_for_debuginfod(launch, server, answering, served_program):
    answering.clear()
    tracer = launch(served_program(), options=["--debuginfod"], env=server[0])
    assert tracer.lines.line() == "ready"
    tracer.send()
    assert tracer.lines.line() == "done"
    tracer.process.stdin.close()
    answering.set()
    assert tracer.profile().at("site_one").inuse_objects == 2
    assert "warning" not in tracer.stderr


def assert_hooked_late(tracer, source):
    """The tracer runs a static one_leak.c, whose symbols have just been let through."""

    def is_hooked():
        return "hooked malloc" in tracer.messages_so_far()

    wait_until(is_hooked, "malloc is hooked")
    tracer.send()
    assert tracer.lines.line() == "done"
    tracer.process.stdin.close()
    assert tracer.profile().at("site_one").inuse_objects == 1
    assert_says(tracer.stderr, f"slow to come from {source}", "hooked late")
    assert "(exact)" not in tracer.stderr and "was not profiled" not in tracer.stderr


def test_static_program_runs_on_if_debuginfod_is_slow_and_is_hooked_late(
    launch, server, answering, served_program
):
    answering.clear()
    tracer = launch(served_program("-static"), options=["-v", "--debuginfod"], env=server[0])
    assert tracer.lines.line() == "ready"
    answering.set()
    assert_hooked_late(tracer, "debuginfod")


@pytest.fixture
def slow_disk(build, tmp_path):
    """Options for a tracer that cannot open any file named "symbols", and a function that ends
    that."""
    with open(tmp_path / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        settings = {"SLOW_SUFFIX": "/symbols", "SLOW_LOCK": lock.name}
        yield with_preload(build("slow_disk_shim", "-shared", "-fPIC"), settings), lock.close


def with_debug_link(original, directory):
    program = shutil.copy(original, directory / "program")
    split_by_debug_link(".")(program)
    return program


def test_launched_static_program_is_hooked_through_its_debug_file_before_it_runs(
    build, launch, tmp_path
):
    tracer = launch(with_debug_link(build("one_leak", "-static"), tmp_path))
    tracer.process.stdin.close()
    assert tracer.profile().at("site_one").inuse_objects == 1
    assert "warning" not in tracer.stderr


def test_launched_program_with_a_large_symbol_table_is_hooked_before_it_runs(
    build, launch, tmp_path
):
    source = tmp_path / "symbols.s"
    labels = "".join(f"label_{number}:\n" for number in range(50_000))
    source.write_text(f'.data\n{labels}.section .note.GNU-stack, ""\n')
    tracer = launch(build("one_leak", "-static", source))
    tracer.process.stdin.close()
    assert tracer.profile().at("site_one").inuse_objects == 1
    assert "warning" not in tracer.stderr


def test_library_is_hooked_through_its_debug_file_before_it_runs(build, launch, tmp_path):
    plugin = with_debug_link(build("plugin", "-shared", "-fPIC"), tmp_path)
    options = ["--alloc", "malloc", "--alloc", "plugin_site:size=0"]
    tracer = launch(build("plugin_host"), options=options)
    tracer.send(plugin)
    tracer.process.stdin.close()
    assert tracer.profile().at("plugin_run").alloc_objects == 1


@pytest.mark.only_fast
def test_static_program_runs_on_if_its_disk_is_slow(build, launch, tmp_path, slow_disk):
    options, let_through = slow_disk
    program = with_debug_link(build("one_leak", "-static"), tmp_path)
    tracer = launch(program, options=["-v"], **options)
    assert tracer.lines.line() == "ready"
    let_through()
    assert_hooked_late(tracer, "the disk")


def test_unwinding_does_not_wait_for_debug_frame_on_a_slow_disk(
    build, start, attach, tmp_path, slow_disk
):
    options, let_through = slow_disk
    plugin = with_debug_link(build("plugin", "-shared", "-fPIC", *NO_EH_FRAME.split()), tmp_path)
    target = start("plugin_host")
    tracer = attach(target, **options)
    target.work(plugin)
    target.work(plugin)
    let_through()
    assert tracer.finish().at("plugin_site").inuse_objects == 2
    assert "[lost]" not in tracer.stderr
