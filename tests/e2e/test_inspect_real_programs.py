"""Debian's stripped programs have no false leaks, and their older blocks get the right sites."""

import itertools
import json
import os
import re
import subprocess
from collections import Counter

import pytest

from harness.inspection import inspected
from harness.waiting import TIMEOUT, wait_until

PYTHON_SCRIPT = """
import json, sqlite3, ssl, sys, threading
database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE t AS SELECT hex(randomblob(50000))")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
threading.Thread(target=threading.Event().wait, daemon=True).start()
kept = []
print("ready", flush=True)
for line in sys.stdin:
    for number in range(1000, 1000 + int(line)):
        text = f'{{"id": {number}, "name": "user{number:036}", "scores": [{number}.5, 1.5]}}'
        kept.append((json.loads(text), bytes(600)))
    print("done", flush=True)
"""

NODE_SCRIPT = """
const kept = Array.from({length: 5000}, (_, number) => [Buffer.allocUnsafeSlow(1000), {number}]);
const digest = require("crypto").createHash("sha256").update("x").digest();
require("zlib").gzip(digest, () => console.log("ready"));
process.stdin.resume();
"""

NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log nginx.log; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen unix:nginx.sock; location / { return 200 "hello"; } }
}
"""
NGINX = ["/usr/sbin/nginx", "-p", ".", "-c", "nginx.conf", "-e", "nginx.log"]
NGINX_CLIENT = """
import socket
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect("nginx.sock")
    connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    assert connection.makefile().read().endswith("hello")
"""
OLD, NEW = 20_000, 2000
REDIS_WRAPPERS = "z(try)?(m|c|re)alloc(_usable)?"


@pytest.fixture
def python(spawn):
    def python(**environment):
        target = spawn("/usr/bin/python3", "-c", PYTHON_SCRIPT, env=os.environ | environment)
        target.expect("ready")
        target.grow = target.work
        return target

    return python


@pytest.fixture
def redis(spawn, tmp_path):
    socket = "redis.sock"  # Relative, as a socket's path must be short.
    target = spawn("redis-server", "--port", 0, "--unixsocket", socket, "--save", "")
    while "ready to accept connections" not in target.read_line().lower():
        pass

    rounds = itertools.count()

    def grow(count):
        """Each round has keys of its own, since two runs of redis-benchmark may get one seed."""
        name = f"{next(rounds):03}:__rand_int__"
        for command in (f"set {name} {'x' * 100}", f"sadd myset item{name}"):
            load = f"redis-benchmark -s {socket} -q -c 1 -P 50 -r 1000000000 -n {count} {command}"
            subprocess.check_output(load.split(), cwd=tmp_path, timeout=TIMEOUT)

    target.grow = grow
    return target


def leaked_objects(tool, target):
    process = inspected(tool, "-p", target.pid, "--leaks")
    assert process["heap"]["objects"] > 1000 and not process["memory"]["partial"]
    assert process["heap"]["leaks"]["verdict"] == "likely"
    return process["heap"]["leaks"]["objects"]


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_python_leaks_nothing(python, tool, allocator):
    target = python(PYTHONMALLOC=allocator)
    target.grow(5000)
    assert leaked_objects(tool, target) == 0


def test_redis_leaks_nothing(redis, tool):
    redis.grow(5000)
    assert leaked_objects(tool, redis) == 0


def test_node_leaks_nothing(spawn, tool):
    target = spawn("node", "-e", NODE_SCRIPT)
    target.expect("ready")
    assert leaked_objects(tool, target) == 0


def test_nginx_leaks_no_more_than_valgrind_finds(spawn, tool, tmp_path):
    def serve_once(*wrapper):
        target = spawn(*wrapper, *NGINX)
        wait_until((tmp_path / "nginx.pid").exists, "nginx to listen")
        subprocess.run(["/usr/bin/python3", "-c", NGINX_CLIENT], cwd=tmp_path, check=True)
        return target

    (tmp_path / "nginx.conf").write_text(NGINX_CONFIGURATION)
    checked = serve_once("valgrind", "--log-file=valgrind.log")
    # nginx misses a signal that comes just before it waits.
    wait_until(lambda: checked.process.terminate() or checked.process.poll() is not None, "its end")
    assert checked.wait() == 0
    report = (tmp_path / "valgrind.log").read_text()
    lost = re.findall(r"(?:definitely|indirectly) lost: .* in (\d+) blocks", report)
    assert len(lost) == 2
    assert leaked_objects(tool, serve_once()) <= sum(map(int, lost))


def profile_growth(tool, target, count, *options):
    tracer = tool("-p", target.pid, *options)
    tracer.wait_until_armed()
    target.grow(count)
    assert tracer.stop() == 0, tracer.stderr
    return tracer.stdout


def assert_older_blocks_get_their_sites(tool, target, *options):
    """The truth is an exact profile of the time in which the older blocks were made, scaled to
    include the same work during the second profile."""
    exact = ["-r", 1, "--type", "inuse_objects", "-o", "folded:-", *options]
    truth = Counter()
    for line in profile_growth(tool, target, OLD, *exact).decode().splitlines():
        stack, _, count = line.rpartition(" ")
        truth[stack.split(";")[-1]] += int(count) * (OLD + NEW) / OLD
    old_bytes = inspected(tool, "-p", target.pid)["heap"]["bytes"]

    report = json.loads(profile_growth(tool, target, NEW, "--leaks", "-o", "json:-", *options))
    objects, sizes = Counter(), Counter()
    for site in report["held_sites"]:
        objects[site["site"]] += site["inferred_objects"]
        sizes[site["site"]] += site["inferred_bytes"]
    right = sum(size * min(truth[site] / objects[site], 1) for site, size in (+sizes).items())
    print(f"covered {sizes.total() / old_bytes:.1%}, right {right / sizes.total():.1%}", +objects)
    assert len(+sizes) >= 3
    assert sizes.total() >= old_bytes / 2
    assert right >= 0.95 * sizes.total()


def test_older_blocks_of_python_get_their_sites(python, tool):
    assert_older_blocks_get_their_sites(tool, python(PYTHONMALLOC="malloc"))


def test_older_blocks_of_redis_get_their_sites(redis, tool):
    assert_older_blocks_get_their_sites(tool, redis, "--skip", REDIS_WRAPPERS)


def test_older_blocks_that_two_callers_make_alike_go_to_their_call_site(redis, tool):
    """Keys and members of a set are strings of one size, which dbAdd and setTypeAdd ask for."""
    redis.grow(OLD)
    options = ["-r", 1, "--leaks", "-o", "json:-", "--skip", REDIS_WRAPPERS]
    sites = json.loads(profile_growth(tool, redis, NEW, *options))["held_sites"]
    inferred = Counter()
    for site in sites:
        if site["site"] == "_sdsnewlen":
            inferred[site["callers"] and site["callers"].split()[0]] += site["inferred_objects"]
    assert {"dbAdd", "setTypeAdd"} <= inferred.keys()
    assert inferred[None] == pytest.approx(2 * OLD, rel=0.05)
    assert inferred["dbAdd"] + inferred["setTypeAdd"] < 0.05 * OLD
    (alone,) = [site for site in sites if site["site"] == "_sdsnewlen" and not site["callers"]]
    assert alone["holder"] is None
    assert all(site["holder"] or site["inferred_objects"] for site in sites)
