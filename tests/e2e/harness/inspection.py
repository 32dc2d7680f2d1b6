"""Runs `inspect`, and reads its JSON."""

import json


def only_process(tracer):
    """The one entry of `processes` that a successful run with `-o json:-` gives."""
    assert tracer.wait() == 0, tracer.stderr
    [process] = json.loads(tracer.stdout)["processes"]
    return process


def inspected(tool, *arguments, **popen_options):
    return only_process(tool("inspect", *arguments, "-o", "json:-", **popen_options))
