"""Debian's runtimes and servers are made to grow, and a default attach says where the memory went.

Each program is started twice. The second run asks for resident_space, which puts the stacks of
mappings into the pprof file.
"""

import json
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import procfs
from harness.waiting import TIMEOUT, LineReader

MIB = 1 << 20
LEAST_GROWTH = 48 * MIB  # Each program adds 64 MiB or more, of which a little reuses free memory.
NOBODY = 65534

TITLES = {
    "blocks": "live blocks",
    "mappings": "new mappings",
    "older_mappings": "older mappings",
}

PYTHON = """
import sys
kept = []
print("ready", flush=True)
for _ in sys.stdin:
    kept.append([bytes(400) for _ in range(200_000)])
    print("done", flush=True)
"""

# It goes on growing after it has said "done".
RESTLESS_PYTHON = """
import sys, time
kept = []
print("ready", flush=True)
sys.stdin.readline()
for step in range(1000):
    kept.append([bytes(400) for _ in range(1000)])
    if step == 200:
        print("done", flush=True)
    time.sleep(0.001)
sys.stdin.readline()
"""

PHP = """
$kept = [];
echo "ready\n";
while (fgets(STDIN)) {
    for ($i = 0; $i < 100000; $i++)
        $kept[] = str_repeat("x", 800);
    echo "done\n";
}
"""

NODE = """
const kept = [];
require("readline").createInterface({input: process.stdin}).on("line", () => {
    for (let i = 0; i < 10000; i++)
        kept.push(new Array(1000).fill(i));
    console.log("done");
});
console.log("ready");
"""

JAVA = """
import java.io.*;
import java.util.*;

public class Keeper {
    static final List<byte[]> kept = new ArrayList<>();

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            for (int i = 0; i < 10000; i++)
                kept.add(new byte[10000]);
            System.out.println("done");
        }
    }
}
"""

# A session keeps each prepared statement, with its constants, until it ends.
PREPARE_STATEMENTS = """
DO $$ BEGIN FOR i IN 1..1000 LOOP
    EXECUTE format('PREPARE %I AS SELECT %L', gen_random_uuid(), repeat('x', 20000));
END LOOP; END $$;
"""

FILL_SHARED_BUFFERS = """
CREATE UNLOGGED TABLE IF NOT EXISTS lines (line text);
INSERT INTO lines SELECT repeat('x', 1000) FROM generate_series(1, 70000);
"""


class Program(NamedTuple):
    pid: int
    grow: Callable[[], object]


def read_causes(report):
    return json.loads(report.read_text())["processes"][0]["growth"]


def run_while_it_grows(tool, directory, program, *options):
    """Asserts that the change in RSS is right, and that 90% of it has a cause. Returns the tracer,
    and the bytes of each cause."""
    profile, report = directory / "heap.pb.gz", directory / "heap.json"
    tracer = tool("-p", program.pid, "-o", profile, "-o", report, *options, output=profile)
    tracer.wait_until_armed()
    before = procfs.kibibytes(program.pid, "VmRSS")
    program.grow()
    growth = 1024 * (procfs.kibibytes(program.pid, "VmRSS") - before)
    assert tracer.stop() == 0, tracer.stderr
    print(tracer.stderr)

    causes = read_causes(report)
    del causes["walked"]
    assert growth > LEAST_GROWTH
    assert causes["rss"] == pytest.approx(growth, rel=0.1)
    assert causes.pop("rss") == sum(causes.values())
    assert abs(causes["rest"]) <= 0.1 * growth, causes
    # No cause is inflated at the cost of another.
    assert min(causes.values()) >= -0.1 * growth, causes
    return tracer, causes


def resident(samples):
    return sum(sample.values["resident_space"] for sample in samples)


def has_frame(sample, text):
    return any(text in (function or "") for function in sample.functions)


def lacks_a_stack(sample):
    return len(sample.stack) < 2 and not has_frame(sample, "older ")


@pytest.fixture
def assert_explained(tool, tmp_path):
    """assert_explained(start, cause, frame) asserts that most of the growth of the Program that
    start() gives has this cause, and a frame whose name contains `frame`. Returns the summary's
    first sentence."""

    def assert_explained(start, cause, frame):
        tracer, causes = run_while_it_grows(tool, tmp_path, start())
        assert causes[cause] >= 0.7 * sum(causes.values()), causes
        headline = next(line for line in tracer.stderr.splitlines() if "RSS" in line)
        assert f"mostly in {TITLES[cause]}" in headline and ", led by " in headline

        tracer, causes = run_while_it_grows(tool, tmp_path, start(), "--type", "resident_space")
        growth, samples = sum(causes.values()), tracer.profile().samples
        assert resident(filter(lacks_a_stack, samples)) <= 0.02 * growth
        # The bytes of blocks are estimated from samples, and those of mappings are measured.
        least, most = (0.3, 2) if cause == "blocks" else (0.7, 1.1)
        assert resident(each for each in samples if has_frame(each, frame)) >= least * growth
        assert resident(samples) <= most * growth
        return headline

    return assert_explained


@pytest.fixture
def script(spawn):
    """script(*command) is a function that starts a Program, which grows at a line of input."""

    def start(command):
        target = spawn(*command)
        target.expect("ready")
        return Program(target.pid, target.work)

    return lambda *command: lambda: start(command)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """The command of a JVM, without its last argument. A small machine would get another collector
    by default."""
    classes = tmp_path_factory.mktemp("classes")
    (classes / "Keeper.java").write_text(JAVA)
    subprocess.run(["javac", "Keeper.java"], cwd=classes, check=True, timeout=TIMEOUT)
    return ["java", "-cp", classes, "-XX:+UseG1GC", "-XX:-UsePerfData", "-Xmx512m"]


@pytest.fixture
def backend(spawn, cleanup):
    """backend(sql) is a function that starts a Program: a postgres backend, which grows by running
    `sql`. Its server listens on a Unix socket, and on no port."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    # Another user cannot reach tmp_path.
    directory = cleanup.enter_context(tempfile.TemporaryDirectory())
    shutil.chown(directory, NOBODY)
    as_nobody = dict(cwd=directory, user=NOBODY, group=NOBODY, extra_groups=[])
    initdb = [programs / "initdb", "--no-sync", "--no-locale", "--auth=trust", "-U", "test", "data"]
    subprocess.run(initdb, check=True, timeout=TIMEOUT, **as_nobody)

    settings = ["--listen_addresses=", "--shared_buffers=256MB", "--huge_pages=off", "--fsync=off"]
    command = [programs / "postgres", "-D", "data", "-k", directory, *settings]
    server = spawn(*command, stderr=subprocess.PIPE, **as_nobody)
    # Its children leave its process group, and its shared memory would outlast a SIGKILL.
    cleanup.callback(server.wait)
    cleanup.callback(server.signal, signal.SIGQUIT)
    log = LineReader(server.process.stderr)
    while "ready to accept connections" not in log.line():
        pass

    def connect(sql):
        login = ["-h", directory, "-U", "test", "postgres"]
        client = spawn(programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", *login)
        client.send("SELECT pg_backend_pid();")
        return Program(int(client.read_line()), lambda: client.work(f"{sql} SELECT 'done';"))

    return lambda sql: lambda: connect(sql)


def test_python_grows_in_the_arenas_of_its_own_allocator(script, assert_explained):
    python = script("/usr/bin/python3", "-I", "-c", PYTHON)
    assert_explained(python, "mappings", "_PyEval_EvalFrameDefault")


def test_what_python_maps_after_the_detach_is_left_out(script, tool, tmp_path):
    python = script("/usr/bin/python3", "-I", "-c", RESTLESS_PYTHON)()
    tracer = tool("-p", python.pid, "-o", "heap.json")
    tracer.wait_until_armed()
    python.grow()
    assert tracer.stop() == 0
    causes = read_causes(tmp_path / "heap.json")
    assert causes["mappings"] >= 0.9 * causes["rss"] > LEAST_GROWTH
    assert abs(causes["rest"]) <= 0.03 * causes["rss"], causes
    assert "[untraced mapping" not in tracer.stderr


def test_php_grows_in_the_chunks_of_its_own_allocator(script, assert_explained):
    php = script("php", "-n", "-d", "memory_limit=-1", "-r", PHP)
    assert_explained(php, "mappings", "execute_ex")


def test_node_grows_in_the_pages_of_its_heap(script, assert_explained):
    assert_explained(script("node", "-e", NODE), "mappings", "v8::internal::MemoryAllocator::")


def test_jvm_grows_in_the_heap_that_it_commits(script, java, assert_explained):
    assert_explained(script(*java, "-Xms8m", "Keeper"), "mappings", "G1CollectedHeap::expand")


def test_jvm_grows_in_a_heap_that_was_committed_before_the_attach(script, java, assert_explained):
    jvm = script(*java, "-Xms512m", "Keeper")
    assert "[older mapping " in assert_explained(jvm, "older_mappings", "[older mapping ")


@pytest.mark.needs_root("trace a backend of another user's server")
def test_postgres_backend_grows_in_blocks_and_in_shared_buffers(backend, assert_explained):
    assert_explained(backend(PREPARE_STATEMENTS), "blocks", "PrepareQuery")
    shared = "[older mapping shared memory]"
    assert shared in assert_explained(backend(FILL_SHARED_BUFFERS), "older_mappings", shared)


def test_redis_grows_in_blocks_and_not_in_the_mappings_of_jemalloc(
    spawn, tmp_path, assert_explained
):
    socket = "redis.sock"  # Relative, as a socket's path must be short.
    load = f"redis-benchmark -s {socket} -q -c 1 -P 16 -t set -n 80000 -r 1000000000 -d 1000"

    def add_keys():
        subprocess.run(load.split(), cwd=tmp_path, check=True, timeout=TIMEOUT)

    def start():
        server = spawn("redis-server", "--port", 0, "--unixsocket", socket, "--save", "")
        while "ready to accept connections" not in server.read_line().lower():
            pass
        return Program(server.pid, add_keys)

    assert_explained(start, "blocks", "readQueryFromClient")
