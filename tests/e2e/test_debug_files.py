"""Debug files are found, checked, and asked for over the network only on request."""

import functools
import http.server
import os
import shutil
import threading

import pytest

from harness.unharmed import assert_says, untouched
from harness.ways import (
    Way, build_id, shell, split_by_build_id, split_by_debug_link, split_debug_info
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
    tracer = tool("-p", 1, "--debug-dir", "/dev/null")
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "not a directory")


@pytest.fixture
def server(tmp_path):
    """A debuginfod server for tmp_path/served on loopback. Yields an environment that points to the
    server, and the list of the paths requested."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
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
    tracer = tool("-p", 1, "--debuginfod", env=os.environ | {"DEBUGINFOD_URLS": ""})
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "DEBUGINFOD_URLS")
