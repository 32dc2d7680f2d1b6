"""Targets in containers, chroots and odd places get the same stacks and names."""

import os
import shutil
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import cpu, procfs
from harness.namespaces import unshare
from harness.pprof import Values, totals
from harness.tracer import BINARY
from harness.unharmed import assert_says
from harness.ways import Way, split_by_build_id, shell

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_ORDINARY_USER = AS_NOBODY if os.geteuid() == 0 else []
LIBC = f"{cpu.LIBRARIES}/libc.so.6"
DEPLOYS = {
    "in place": "true",
    "deleted": "rm ways libc.so.6",
    "replaced": "rm ways libc.so.6; cp /bin/ls ways; cp /bin/ls libc.so.6",
}


def assert_profiled(target, attach, pid=None, entry="_start", **options):
    tracer = attach(SimpleNamespace(pid=pid or target.pid), **options)
    target.work(2)
    [sample] = tracer.finish().through("site_malloc")
    assert totals([sample]) == Values(2, 512, 1, 256)
    assert sample.functions[:4] == ["site_malloc", "inlined", "outer", "main"]
    assert sample.functions[-1] == entry


def started(target):
    target.read_line()
    return target


def test_container_with_its_own_mounts_pids_and_users(spawn, attach, tmp_path):
    """The program and its debug file exist only in the container's mount namespace."""
    Way(after=split_by_build_id).build(tmp_path)
    script = """mount -t tmpfs none /usr/lib/debug; cp -r debug/.build-id /usr/lib/debug
                mount -t tmpfs none /mnt; cp ways /mnt; exec /mnt/ways"""
    target = started(spawn("unshare", "-rmpf", "--mount-proc", "sh", "-ec", script))
    assert_profiled(target, attach, pid=procfs.children(target.pid)[0])


def test_chroot_with_another_libc_at_the_same_path(spawn, attach, tmp_path):
    Way("musl-gcc", f"-Wl,--dynamic-linker={LIBC}").build(tmp_path)
    shell(f"install -D /lib/ld-musl-{cpu.NAME}.so.1 .{LIBC}", tmp_path)
    target = started(spawn(*unshare(f"--root={tmp_path}"), "/ways"))
    assert_profiled(target, attach, entry="[truncated]")


def test_path_with_spaces(spawn, attach, tmp_path):
    assert_profiled(started(spawn(Way().build(tmp_path, "my (deleted) program"))), attach)


@pytest.fixture
def shared_directory():
    """A directory that any user can write to, with a copy of the profiler in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(BINARY, name)
        yield Path(name)


@pytest.mark.parametrize(
    "user",
    [
        pytest.param([], id="root", marks=pytest.mark.needs_root("open /proc/PID/map_files")),
        pytest.param(AS_ORDINARY_USER, id="nobody"),
    ],
)
@pytest.mark.parametrize("change", DEPLOYS)
def test_files_as_the_last_deploy_left_them(spawn, attach, shared_directory, user, change):
    here = shared_directory
    shutil.copy(LIBC, here)
    target = started(spawn(*user, Way(flags=f"-Wl,-rpath,{here}").build(here), cwd=here))
    shell(DEPLOYS[change], here)
    assert_profiled(target, attach, wrapper=user, binary=here / BINARY.name, directory=here)


@pytest.fixture
def plugin_host(build, spawn, attach, shared_directory):
    """An ordinary user's plugin_host.c. It has load(NAME), which runs a copy of that plugin and
    returns its path; and attach(), which starts a tracer as the same user."""
    here = shared_directory
    target = started(spawn(*AS_ORDINARY_USER, shutil.copy(build("plugin_host"), here), cwd=here))

    def load(name):
        plugin = Path(shutil.copy(build(name, "-shared", "-fPIC"), here))
        target.work(plugin)
        return plugin

    options = dict(wrapper=AS_ORDINARY_USER, binary=here / BINARY.name, directory=here)
    return SimpleNamespace(target=target, load=load, attach=lambda: attach(target, **options))


@pytest.mark.only_fast
def test_library_that_is_loaded_after_we_lost_access_is_read(plugin_host):
    tracer = plugin_host.attach()
    plugin_host.load("private_plugin")
    plugin_host.load("plugin")
    [sample] = tracer.finish().samples_at("plugin_site")
    assert sample.functions[1:3] + sample.functions[-1:] == ["plugin_run", "main", "_start"]
    assert sample.stack[0].line > 0


@pytest.mark.only_fast
def test_crash_after_we_lost_access_has_its_stack(plugin_host):
    tracer = plugin_host.attach()
    plugin_host.load("private_plugin")
    plugin_host.target.signal(signal.SIGSEGV)
    assert tracer.wait() == 4
    assert_says(tracer.stderr.partition("SIGSEGV")[2], "_start")


@pytest.mark.only_fast
def test_library_that_cannot_be_read_at_all_is_warned_of(plugin_host):
    plugin = plugin_host.load("hidden_plugin")
    plugin.unlink()
    tracer = plugin_host.attach()
    warning = f"cannot read {plugin}, so an allocator in it would not be seen"
    assert any(warning in comment for comment in tracer.finish().comments)
    assert_says(tracer.stderr, warning)


def test_process_is_found_by_a_name_that_only_it_has(build, spawn, tool, tmp_path):
    name = f"longer-than-the-kernel-keeps-{os.getpid()}"
    program = shutil.copy(build("rounds"), tmp_path / name)
    arguments = ["-p", name, "-o", "/dev/null", "--", "true"]
    tracer = tool(*arguments[:4])
    assert tracer.wait() == 1
    assert_says(tracer.stderr, f"no process is named '{name}'")

    first = started(spawn(program))
    tracer = tool(*arguments)
    assert tracer.wait() == 0 and f"profiling {first.pid} " in tracer.stderr

    second = started(spawn(program))
    tracer = tool(*arguments[:4])
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "2 processes", first.pid, second.pid)


def test_children_that_are_not_profiled_are_pointed_out(build, spawn, attach):
    init = started(spawn("sh", "-c", f"{build('rounds')}; exit"))
    [child] = procfs.children(init.pid)
    assert f"its children are not profiled: {child} (rounds)" in attach(init).stderr
