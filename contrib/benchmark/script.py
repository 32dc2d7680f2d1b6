"""An allocation-heavy script. It answers each line "run MS" with the nanoseconds of one step."""

import json
import sys
import time

RECORDS = [{"id": number, "text": "word " * (100 + 20 * number)} for number in range(40)]


def step() -> int:
    """Its strings and lists are too large for Python's own pools, so they come from malloc."""
    records = json.loads(json.dumps(RECORDS))
    return sum(len(record["text"].upper().encode().split(b"D W", 8)) for record in records)


for line in sys.stdin:
    start, steps = time.perf_counter_ns(), 0
    end = start + int(line.split()[1]) * 1_000_000
    while (now := time.perf_counter_ns()) < end:
        step()
        steps += 1
    print((now - start) / steps, flush=True)
