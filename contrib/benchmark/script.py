"""An allocation-heavy script. It answers each line "run MS" with the nanoseconds of one step."""

import json
import sys
import time

DOCUMENT = json.dumps([{"id": number, "text": "word " * (110 + number)} for number in range(40)])


def step() -> int:
    """Its strings are too large for Python's own pools, so they come from malloc."""
    return sum(len(f"<p>{each['text'].strip()}</p>".encode()) for each in json.loads(DOCUMENT))


for line in sys.stdin:
    start, steps = time.perf_counter_ns(), 0
    end = start + int(line.split()[1]) * 1_000_000
    while (now := time.perf_counter_ns()) < end:
        step()
        steps += 1
    print((now - start) / steps, flush=True)
