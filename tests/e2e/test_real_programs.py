"""Debian's stripped, optimized programs work unchanged, and their stacks are complete."""

import os
import re
import subprocess

import pytest

from harness.pprof import Values, contents
from harness.programs import SOURCES
from harness.unharmed import complete_percent, wait_until_asleep
from harness.waiting import TIMEOUT

ENTRY_CODE_SIZE = 64
LARGE = 3_000_000  # Bytes. These programs allocate no other block in this size class.

PYTHON_SCRIPT = f"""
import hashlib, json, sys
kept = []
print("ready", flush=True)
for _ in sys.stdin:
    records = [{{"id": number, "text": str(number) * 300}} for number in range(1000)]
    text = json.dumps(json.loads(json.dumps(records)))
    kept.append(bytearray({LARGE}))
    print(hashlib.sha256(text.encode()).hexdigest(), flush=True)
"""

SQL = """
CREATE TABLE words AS SELECT value AS id, printf('%x', value * 2654435761 % 1000003) AS word
    FROM generate_series(1, 2000);
CREATE INDEX by_word ON words (word);
SELECT hex(sha3(group_concat(id || upper(word)))) FROM (SELECT * FROM words ORDER BY word);
"""


def entry_point(program):
    """The entry point has no symbol in a stripped program, so read its address from the header."""
    header = subprocess.check_output(["readelf", "-h", program], env=os.environ | {"LC_ALL": "C"})
    return int(re.search(rb"Entry point address: +(\w+)", header)[1], 16)


def assert_stacks_reach_the_entry(profile, target):
    entry = entry_point(f"/proc/{target.pid}/exe")
    assert profile.total().alloc_objects > 1000
    for sample in profile.samples:
        assert 0 <= sample.stack[-1].address - entry < ENTRY_CODE_SIZE, sample.functions


def large_live_blocks(profile):
    return [sample for sample in profile.samples if sample.values["inuse_space"] >= LARGE]


def answer(target, request):
    target.send(request)
    return target.read_line()


def test_python_computes_the_same_and_its_stacks_reach_the_entry(spawn, attach):
    target = spawn("/usr/bin/python3", "-c", PYTHON_SCRIPT)
    target.expect("ready")
    unprofiled = answer(target, "go")

    tracer = attach(target)
    assert answer(target, "go") == unprofiled
    profile = tracer.finish()

    assert_stacks_reach_the_entry(profile, target)
    [kept] = large_live_blocks(profile)
    assert {"PyByteArray_Resize", "Py_BytesMain"} <= set(kept.functions)
    assert answer(target, "go") == unprofiled
    assert target.finish() == 0


def test_sqlite_computes_the_same_and_its_stacks_reach_the_entry(spawn, attach):
    alone, target = (spawn("sqlite3", "-batch", "-bail", "-init", "/dev/null") for _ in range(2))
    assert answer(target, "SELECT 'ready';") == "ready"

    tracer = attach(target)
    assert answer(target, SQL) == answer(alone, SQL)
    profile = tracer.finish()

    assert_stacks_reach_the_entry(profile, target)
    assert any("sqlite3_step" in sample.functions for sample in profile.samples)
    assert answer(target, "PRAGMA integrity_check;") == "ok"
    assert target.finish() == 0


def test_redis_on_jemalloc_serves_the_same_and_its_stacks_reach_the_entry(spawn, attach, tmp_path):
    socket = "redis.sock"  # Relative, as a socket's path must be short.

    def client(program, *arguments):
        command = [program, "-s", socket, *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=TIMEOUT).strip()

    target = spawn("redis-server", "--port", 0, "--unixsocket", socket, "--save", "")
    while "ready to accept connections" not in target.read_line().lower():
        pass
    assert "mem_allocator:jemalloc" in client("redis-cli", "info", "memory")

    tracer = attach(target)
    client("redis-benchmark", "-c", 4, "-n", 1000, "-q", "incr", "counter")
    client("redis-cli", "setrange", "large", LARGE, "x")
    profile = tracer.finish()

    assert_stacks_reach_the_entry(profile, target)
    [value] = large_live_blocks(profile)
    assert {"setrangeCommand", "aeMain", "main"} <= set(value.functions)
    assert client("redis-cli", "get", "counter") == "1000"
    assert client("redis-cli", "strlen", "large") == str(LARGE + 1)
    client("redis-cli", "shutdown", "nosave")
    assert target.wait() == 0


def test_cpp_program_gives_the_same_output_and_its_stacks_are_complete(spawn, attach):
    source = (SOURCES / "containers.cc").read_bytes() * 5
    alone = subprocess.check_output(["clang-format", "--style=GNU"], input=source)
    target = spawn("clang-format", "--style=GNU")
    wait_until_asleep(target)
    tracer = attach(target)
    assert target.process.communicate(source, timeout=TIMEOUT)[0] == alone
    profile = tracer.profile()
    assert profile.through("clang::format::reformat")
    assert complete_percent(tracer) >= 99


def python_samples(start, profile, _):
    target = start("/usr/bin/python3", "-c", PYTHON_SCRIPT.replace("1000", "300"))
    target.expect("ready")
    wait_until_asleep(target)
    tracer = profile(target)
    for _ in range(2):
        answer(target, "go")
    wait_until_asleep(target)
    return tracer.finish().samples


def sqlite_samples(start, profile, _):
    target = start("sqlite3", "-batch", "-bail", "-init", "/dev/null")
    answer(target, "SELECT 'ready';")
    wait_until_asleep(target)
    tracer = profile(target)
    answer(target, SQL.replace("2000", "700"))
    wait_until_asleep(target)
    return tracer.finish().samples


def clang_format_samples(start, profile, _):
    target = start("clang-format", "--style=GNU")
    wait_until_asleep(target)
    tracer = profile(target)
    target.process.communicate(b"int f(int a) { return a + 1; }\n" * 20, timeout=TIMEOUT)
    return tracer.profile().through("clang::format::reformat")


def redis_samples(start, profile, directory):
    """What its timer and its sockets allocate differs from run to run. So would its log of the
    commands that took over 10 ms."""
    options = ["--unixsocket", "redis.sock", "--save", "", "--slowlog-log-slower-than", -1]
    target = start("redis-server", "--port", 0, *options)
    while "ready to accept connections" not in target.read_line().lower():
        pass
    tracer = profile(target)
    command = "redis-cli -s redis.sock -r 900 rpush list".split()
    subprocess.check_output([*command, "x" * 100], cwd=directory, timeout=TIMEOUT)
    samples = tracer.finish().through("processCommand")
    target.process.kill()
    target.process.wait()
    return samples


@pytest.mark.only_fast
@pytest.mark.parametrize(
    "samples_of", [python_samples, sqlite_samples, clang_format_samples, redis_samples]
)
def test_fast_breakpoints_give_the_profile_of_traps_stack_for_stack(
    spawn, attach, tmp_path, samples_of
):
    def start(*command):
        return spawn("env", "PYTHONHASHSEED=0", "setarch", "-R", *command)

    def profile_by(kind):
        return lambda target: attach(target, "--breakpoints", kind)

    by_traps, fast = (samples_of(start, profile_by(kind), tmp_path) for kind in ("trap", "fast"))
    assert sum(sample.values["alloc_objects"] for sample in fast) > 1000
    assert contents(fast) == contents(by_traps)


def test_program_that_is_given_to_its_loader_is_profiled_like_any_other(
    build, spawn, attach, launch
):
    program = build("rounds")
    headers = subprocess.check_output(["readelf", "-l", program], env=os.environ | {"LC_ALL": "C"})
    loader = re.search(r"interpreter: (.*)]", headers.decode())[1]
    launched = launch(loader, program)
    launched.send()
    launched.process.stdin.close()

    target = spawn(loader, program)
    target.expect("ready")
    assert attach(target, "--dry-run", wait=False).wait() == 0
    attached = attach(target)
    target.work()

    assert attached.finish().total() == launched.profile().total() != Values()
    for tracer in attached, launched:
        assert "warning" not in tracer.stderr
        assert complete_percent(tracer) == 100

    # The C++ runtime allocates in a constructor, whose stack ends in the loader.
    with_constructor = launch(loader, "--preload", "libstdc++.so.6", program)
    with_constructor.process.stdin.close()
    assert with_constructor.profile().samples
    assert complete_percent(with_constructor) == 100
