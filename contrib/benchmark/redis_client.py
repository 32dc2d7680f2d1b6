"""redis_client.py SOCKET CONNECTIONS: keeps a Redis busy with pipelines of SET, LPUSH and LPOP. It
answers each line "run MS" with the nanoseconds of one request.

Unlike redis-benchmark it stays connected between rounds, and has its requests ready, so that a
round times the server alone."""

import itertools
import random
import socket
import sys
import time

PIPELINE = 16
KEYS = 10_000
LIST_LENGTH = 1000
VALUE = "x" * 100


def request(*words: str) -> bytes:
    strings = "".join(f"${len(each)}\r\n{each}\r\n" for each in words)
    return f"*{len(words)}\r\n{strings}".encode()


def receive(connection: socket.socket, lines: int) -> None:
    while lines:
        if not (replies := connection.recv(1 << 16)):
            sys.exit()
        lines -= replies.count(b"\n")


def connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(sys.argv[1])
    return connection


def main() -> None:
    connections = [connect() for _ in range(int(sys.argv[2]))]
    sets = [request("SET", f"key:{number:012}", VALUE) for number in range(KEYS)]
    connections[0].sendall(b"".join(sets) + request("LPUSH", "list", *[VALUE] * LIST_LENGTH))
    receive(connections[0], KEYS + 1)
    random.Random(0).shuffle(sets)
    batches = [b"".join(sets[at:at + PIPELINE]) for at in range(0, KEYS, PIPELINE)]
    # The pipelines of each command, and the lines of the replies to one.
    commands = [
        (itertools.cycle(batches), PIPELINE),
        (itertools.repeat(request("LPUSH", "list", VALUE) * PIPELINE), PIPELINE),
        (itertools.repeat(request("LPOP", "list") * PIPELINE), 2 * PIPELINE),
    ]
    for line in sys.stdin:
        start, requests, awaited = time.perf_counter_ns(), 0, 0
        end = start + int(line.split()[1]) * 1_000_000
        while time.perf_counter_ns() < end:
            for pipelines, lines in commands:
                for connection in connections:
                    receive(connection, awaited)
                    connection.sendall(next(pipelines))
                awaited = lines
                requests += PIPELINE * len(connections)
        for connection in connections:
            receive(connection, awaited)
        print((time.perf_counter_ns() - start) / requests, flush=True)


main()
