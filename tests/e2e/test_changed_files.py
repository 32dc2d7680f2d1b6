"""Files that are overwritten, truncated, removed or unmounted once their process is done with them;
and code that is moved out of its file. We hold no such file, and names are right or absent.
Where code may have run without its hooks, the run says so."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import procfs
from harness.faults import with_preload
from harness.namespaces import unshare
from harness.pprof import Values
from harness.pprof_client import PprofClient
from harness.tracer import BINARY
from harness.unharmed import assert_says
from harness.waiting import wait_until
from harness.ways import STATIC, shell, split_by_build_id, split_debug_info

PLUGIN = ("-shared", "-fPIC")
LEAK = 4 << 20
NO_BUILD_ID = "-Wl,--build-id=none"

only_fast = pytest.mark.only_fast


def held_files(pid):
    """The paths of all that a process and its children have open or mapped."""
    paths = []
    for each in [pid, *procfs.children(pid)]:
        paths += [line.split(maxsplit=5)[-1] for line in open(f"/proc/{each}/maps")]
        for link in Path(f"/proc/{each}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                paths.append(os.readlink(link))
    return paths


def holds(tracer, path):
    return any(held.startswith(str(path)) for held in held_files(tracer.pid))


def leaves(profile, path):
    """The innermost frame of each sample that was allocated from the file with this name."""
    frames = (sample.stack[0] for sample in profile.samples)
    return [frame for frame in frames if frame.mapping and Path(frame.mapping.file).name == path]


def add_dwarf(program, mebibytes=20):
    """Makes the program's DWARF too large for the profiler to copy."""
    script = f"truncate -s {mebibytes}M ballast; objcopy --add-section .debug_ballast=ballast"
    shell(f"{script} {program.name}", program.parent)


@pytest.fixture
def versions(build, tmp_path):
    """versions(*flags) makes v1 and v2, whose only difference is the name of their call site."""

    def versions(*flags):
        for name, site in [("v1", "site_one"), ("v2", "site_two")]:
            shutil.copy(build("one_leak", f"-DSITE={site}", *flags), tmp_path / name)

    return versions


@pytest.fixture
def run_script(launch):
    """run_script(script) is the tracer, after the script has succeeded under it."""

    def run_script(script, prefix=(), **options):
        tracer = launch(*prefix, "sh", "-ec", f"exec </dev/null >/dev/null; {script}", **options)
        assert tracer.wait() == 0, tracer.stderr
        return tracer

    return run_script


@only_fast
@pytest.mark.parametrize("rate", ["1", "auto"])
@pytest.mark.parametrize("flags", [(), ("-g0",), (NO_BUILD_ID,), ("-gz",)], ids=str)
def test_program_that_is_overwritten_keeps_its_own_names(versions, run_script, flags, rate):
    versions(*flags)
    script = "cp v1 x; ./x; cp v2 x; touch -r v1 x; ./x; ./x"
    profile = run_script(f"touch -r v1 v2; {script}", options=["-r", rate]).profile()
    assert profile.at("site_one").inuse_objects == 1
    assert profile.at("site_two").inuse_objects == 2
    assert {frame.line > 0 for frame in leaves(profile, "x")} == {"-g0" not in flags}


@pytest.mark.parametrize("change", [": > x", "rm x"])
def test_program_that_is_truncated_or_removed_keeps_its_lines(versions, run_script, change):
    versions()
    tracer = run_script(f"cp v1 x; ./x; {change}")
    [leaf] = leaves(tracer.profile(), "x")
    assert (leaf.function, Path(leaf.file).name) == ("site_one", "one_leak.c") and leaf.line
    assert "rewritten" not in tracer.stderr


@only_fast
@pytest.mark.parametrize(
    "script, has_lines",
    [("./v1", True), ("exec 3<v1; rm v1; /proc/self/fd/3", True), ("./v1; cp v2 v1", False)],
    ids=["left alone", "removed before its end", "overwritten after its end"],
)
def test_large_dwarf_is_read_from_the_file_or_said_to_be_lost(
    versions, run_script, tmp_path, script, has_lines
):
    versions()
    add_dwarf(tmp_path / "v1")
    tracer = run_script(script)
    [leaf] = leaves(tracer.profile(), "v1")
    assert (leaf.function, leaf.line > 0) == ("site_one", has_lines)
    said = [text for text in [tracer.stderr, *tracer.profile().comments] if "no lines" in text]
    assert len(said) == (0 if has_lines else 2)


@pytest.mark.parametrize(
    "run", ["mnt/v1", "sh -c 'exec mnt/v1'", "chroot mnt /v1"], ids=["run", "exec", "chroot"]
)
def test_file_system_can_be_unmounted_as_soon_as_its_program_has_ended(versions, run_script, run):
    versions("-static")
    cycle = f"mount -t tmpfs none mnt; cp v1 mnt; {run}; umount mnt"
    tracer = run_script(f"mkdir mnt; {cycle}; {cycle}", prefix=unshare("--mount"))
    assert tracer.profile().at("site_one") == Values(2, 2 * LEAK, 2, 2 * LEAK)


@only_fast
def test_removed_programs_do_not_fill_the_disk(versions, run_script, tmp_path):
    versions()
    os.truncate(tmp_path / "v1", 1 << 20)
    loop = "for i in $(seq 20); do cat v1 > mnt/x$i; chmod +x mnt/x$i; mnt/x$i; rm mnt/x$i; done"
    script = f"mkdir mnt; mount -t tmpfs -o size=1536K none mnt; {loop}"
    profile = run_script(script, prefix=unshare("--mount")).profile()
    assert profile.at("site_one").inuse_objects == 20


@only_fast
def test_debug_file_in_a_container_that_has_ended_is_still_read(versions, run_script, tmp_path):
    versions("-static")
    split_by_build_id(tmp_path / "v1", top="root/usr/lib/debug")
    shell("mv v1 root; mkdir root/old", tmp_path)
    enter = "mount --bind root root; cd root; pivot_root . old; exec /v1"
    tracer = run_script(f"{' '.join(unshare('--mount'))} sh -ec '{enter}'; true")
    [sample] = tracer.profile().samples_at("site_one")
    assert sample.stack[0].line > 0


def test_unloaded_library_is_closed_at_once_and_may_be_overwritten(build, start, attach, tmp_path):
    first, second = (build("plugin", *PLUGIN, f"-DSITE={site}") for site in ("site_a", "site_b"))
    plugin = tmp_path / "plugin.so"
    target = start("plugin_host")
    tracer = attach(target)
    for version in (first, second):
        shutil.copyfile(version, plugin)
        target.work(plugin)
        assert holds(tracer, plugin)
        target.work(build("plugin", *PLUGIN))
        assert not holds(tracer, plugin)
    plugin.write_bytes(b"")
    profile = tracer.finish()
    assert [(leaf.function, leaf.line > 0) for leaf in leaves(profile, plugin.name)] == [
        ("site_a", True), ("site_b", True)
    ]


@only_fast
def test_neither_a_scrape_nor_a_command_keeps_files_open(versions, spawn, attach, tmp_path):
    versions()
    split_debug_info(tmp_path / "v1", tmp_path / "v1.debug", link=True)
    shell_process = spawn("sh", "-c", "./v1; echo ended; exec sleep 1000")
    shell_process.expect("ready")
    tracer = attach(shell_process, "--follow-forks", "--listen", 0, "--", "sleep", 1000)
    shell_process.work()
    client = PprofClient(tracer)
    assert client.profile().at("site_one").inuse_objects == 1
    shell_process.process.stdin.close()
    shell_process.expect("ended")
    assert not holds(tracer, tmp_path / "v1")
    shell("rm v1 v1.debug", tmp_path)
    assert client.profile().samples_at("site_one")[0].stack[0].line > 0


@only_fast
@pytest.mark.parametrize("change", [": > plugin.so", "cp other.so plugin.so"])
def test_library_that_is_rewritten_while_loaded_gets_no_wrong_name(
    build, start, attach, tmp_path, change
):
    shutil.copy(build("plugin", *PLUGIN, "-DSITE=site_a"), tmp_path / "plugin.so")
    shutil.copy(build("plugin", *PLUGIN, "-DSITE=site_b"), tmp_path / "other.so")
    target = start("plugin_host")
    tracer = attach(target)
    target.work(tmp_path / "plugin.so")
    shell(change, tmp_path)
    assert {leaf.function for leaf in leaves(tracer.finish(), "plugin.so")} == {None}
    assert_says(tracer.stderr, "plugin.so was removed or rewritten", "no names")


@only_fast
@pytest.mark.parametrize("moment", ["attach", "naming"])
def test_file_that_is_truncated_as_we_read_it_costs_only_names(
    build, versions, spawn, attach, tmp_path, moment
):
    versions()
    debug_file = tmp_path / "v1.debug"
    split_debug_info(tmp_path / "v1", debug_file, link=True)
    target = spawn("./v1")
    target.expect("ready")
    function = "dwelf_elf_gnu_build_id" if moment == "attach" else "dwarf_begin_elf"
    shim = build("truncating_shim", *PLUGIN, f"-DFUNCTION={function}")
    tracer = attach(target, **with_preload(shim, {"TRUNCATE": str(debug_file)}))
    target.work()
    [leaf] = leaves(tracer.finish(), "v1")
    assert debug_file.stat().st_size == 0
    assert leaf.function in (None, "site_one") and not leaf.line


@pytest.fixture
def jit(start, cleanup):
    """A running generated_code.c, and its perf map."""
    target = start("generated_code")
    path = Path(f"/tmp/perf-{target.pid}.map")
    cleanup.callback(path.unlink, missing_ok=True)
    return target, path


@only_fast
def test_perf_map_that_is_overwritten_later_keeps_its_names(build, run_script, tmp_path):
    run = f"echo | {build('generated_code')} & wait $!; map=/tmp/perf-$!.map"
    rewrite = "sed s/generated/different/ $map > other; cat other > $map; echo $map > name"
    tracer = run_script(f"{run}; {rewrite}")
    os.unlink((tmp_path / "name").read_text().strip())
    assert tracer.profile().at("generated").inuse_objects == 1


@only_fast
def test_perf_map_that_is_older_than_its_process_is_not_used(jit, record):
    target, path = jit
    assert record(target).at("generated").inuse_objects == 1
    os.utime(path, (0, path.stat().st_mtime - 3600))
    assert set(record(target).by_leaf()) == {None}


MOVED_WAYS = {
    "glibc": (),
    "static jemalloc": tuple(STATIC.format("-ljemalloc_pic").split()),
    "code in the first segment": ("-Wl,-z,noseparate-code",),
    "lld": ("-fuse-ld=lld",),
}


@pytest.mark.parametrize("when", ["before the attach", "during the run"])
@pytest.mark.parametrize(
    "way, part",
    [(way, part) for way in MOVED_WAYS for part in ["all", "page"]]
    + [("static jemalloc", "constants"), ("lld", "constants"), ("static jemalloc", "memfd")],
)
def test_code_that_is_moved_to_private_memory_is_still_hooked_and_named(
    start, attach, way, part, when
):
    target = start("moves_code", flags=MOVED_WAYS[way])
    if when == "during the run":
        tracer = attach(target)
    target.work(part)
    if when == "before the attach":
        tracer = attach(target)
    for line in ["leak", "load", "leak"]:
        target.work(line)
    profile = tracer.finish()
    assert profile.at("leak") == Values(10, 40000, 10, 40000)
    for sample in profile.samples_at("leak"):
        assert sample.functions[1:3] + sample.functions[-1:] == ["leak_many", "main", "_start"]
    assert "warning" not in tracer.stderr

    tracer = attach(target)  # This is refused if a breakpoint was left in the copy.
    target.work("leak")
    assert tracer.finish().at("leak").inuse_objects == 5
    assert "warning" not in tracer.stderr


@only_fast
def test_other_code_at_a_functions_address_does_not_get_its_name(start, record):
    target = start("moves_code")
    target.work("replace")
    profile = record(target, "leak")
    assert profile.total().inuse_objects == 5
    assert set(profile.by_leaf()) == {None}


JEMALLOC = MOVED_WAYS["static jemalloc"]
BUDGET = ("--fail-above", "inuse_space=1M")


def assert_undecided(tracer, *words):
    assert_says(tracer.stderr, "budget undecided", *words)
    assert "Budget kept" not in tracer.stderr


@pytest.mark.parametrize("how", ["memfd", "everything"])
def test_breakpoints_are_removed_from_a_private_copy(start, attach, how):
    target = start("moves_code", flags=JEMALLOC)
    (_, address), code = next(iter(target.code().items()))  # the program comes first
    tracer = attach(target)
    for line in [how, "load", "leak"]:
        target.work(line)
    assert tracer.finish().total().alloc_objects >= 5
    with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
        is_restored = os.pread(memory.fileno(), len(code), address) == code
    assert is_restored
    target.work("leak")


def test_breakpoints_that_stay_in_shared_memory_are_reported_and_do_no_harm(
    start, attach, breakpoints
):
    target = start("moves_code", flags=JEMALLOC)
    tracer = attach(target)
    for line in ["shared", "load", "leak"]:
        target.work(line)
    if breakpoints == "trap":
        tracer.signal(signal.SIGINT)
        assert_says(tracer.wait_for_message("cmemprof-attach: warning: "), "would die of a trap")
    else:
        tracer.stop()
    target.work("leak")
    assert target.finish() == 0 and tracer.wait() == 0
    assert_says(tracer.stderr, "could not be restored", "shared memory")


@only_fast
@pytest.mark.parametrize("how", ["everything", "shared"])
@pytest.mark.parametrize("module", ["program", "library"])
def test_moved_code_that_cannot_be_hooked_is_reported(start, attach, how, module):
    if module == "program":
        target = start("moves_code", flags=JEMALLOC)
    else:
        target = start("moves_code", "libjemalloc", flags=("-ljemalloc",))
    target.work(how)
    tracer = attach(target, *BUDGET)
    target.work("leak")
    tracer.stop()
    assert_undecided(tracer, "an allocator in it would not be seen")


@pytest.mark.parametrize("how", ["discard", "remap"])
@pytest.mark.parametrize("end", ["detach", "exit"])
def test_hooks_that_vanish_are_reported(start, attach, how, end):
    target = start("moves_code", flags=JEMALLOC)
    tracer = attach(target, *BUDGET)
    target.work(how)
    target.work("leak")
    if end == "detach":
        tracer.stop()
    assert target.finish() == 0 and tracer.wait() == 0
    assert_undecided(tracer, "moves_code", "were lost")


def test_block_may_have_been_freed_once_the_hook_of_free_has_vanished(start, attach):
    target = start("moves_code", flags=JEMALLOC)
    tracer = attach(target, "--fail-above", "inuse_objects=0")
    target.work("leak")
    target.work("discard")
    assert tracer.stop() == 0
    assert_says(tracer.stderr, "budget undecided", "may have freed blocks unseen")


@only_fast
def test_child_that_is_not_hooked_when_profiling_begins_is_reported(build, spawn, attach):
    target = spawn("sh", "-c", f"{build('stuck_thread')}; true")
    target.expect("ready")
    target.work("vfork")
    tracer = attach(target, "--follow-forks", *BUDGET)
    target.work("wake")
    tracer.stop()
    assert_undecided(tracer, "(stuck_thread) could not be stopped")


@only_fast
def test_allocator_that_runs_before_a_hold_completes_is_reported(build, start, attach):
    target = start("loads_beside_vfork")
    tracer = attach(target, *BUDGET)
    target.work(build("unloaded_allocator", *PLUGIN))
    tracer.stop()
    assert_undecided(tracer, "ran on before", "unloaded_allocator")


@only_fast
@pytest.mark.parametrize("lines", [["load"], ["load", "unload"]], ids=" and ".join)
def test_allocator_that_is_loaded_while_we_are_stopped_is_reported(build, start, attach, lines):
    target = start("unloads_allocator", build("unloaded_allocator", *PLUGIN))
    tracer = attach(target, *BUDGET, rate="1G")
    tracer.signal(signal.SIGSTOP)
    wait_until(lambda: procfs.status(tracer.pid)["State"][0] == "T", "the profiler has stopped")
    for line in lines:
        target.work(line)
    tracer.signal(signal.SIGCONT)
    tracer.stop()
    assert_says(tracer.stderr, "incomplete", "ran on" if lines == ["load"] else "loaded libraries")


def test_allocator_that_is_hooked_as_it_is_loaded_is_not_reported(build, start, attach):
    target = start("unloads_allocator", build("unloaded_allocator", *PLUGIN))
    tracer = attach(target, *BUDGET)
    target.work("load")
    target.work("unload")
    tracer.stop()
    assert "Budget kept" in tracer.stderr and "warning" not in tracer.stderr


@only_fast
def test_replaced_library_without_a_build_id_gets_no_wrong_name(build, spawn, attach, cleanup):
    """An ordinary user cannot open the old file through /proc/PID/map_files."""
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
    here = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    here.chmod(0o777)
    for name, site in [("plugin.so", "site_a"), ("new.so", "site_b")]:
        shutil.copy(build("plugin", *PLUGIN, NO_BUILD_ID, f"-DSITE={site}"), here / name)
    preload = f"LD_PRELOAD={here}/plugin.so"
    target = spawn(*user, "env", preload, shutil.copy(build("plugin_host"), here), cwd=here)
    target.expect("ready")
    os.replace(here / "new.so", here / "plugin.so")
    tracer = attach(target, wrapper=user, binary=shutil.copy(BINARY, here), directory=here)
    target.work(here / "plugin.so")
    assert [leaf.function for leaf in leaves(tracer.finish(), "plugin.so")] == [None]
