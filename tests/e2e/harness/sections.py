"""Drives tests/targets/section.c, which profiles itself through contrib/section/cmemprof.h."""

import os

from harness import pprof
from harness.programs import SOURCES
from harness.tracer import BINARY
from harness.unharmed import ONE_ROUND

ENVIRONMENT = os.environ | {"CMEMPROF_ATTACH": str(BINARY)}


def start_section_target(start, **popen_options):
    """It gives no consent to any tracer, so under Yama the header has to."""
    options = dict(env=ENVIRONMENT, preexec_fn=None) | popen_options
    return start("section", flags=(SOURCES / "section_stopper.cc",), **options)


def failure_of(target, command):
    """The errno and the message of a command that must fail."""
    target.send(command)
    word, *rest = target.read_line().split(" ", 2)
    assert word == "failed"
    return int(rest[0]), rest[1]


def assert_only_rounds(path, count):
    expected = pprof.Values(*(count * value for value in ONE_ROUND))
    assert pprof.read(path).by_leaf() == {"allocate_round": expected}


def assert_section_is_exact(target, directory, rounds=1):
    for command in ["go", "start 1", *["go"] * rounds, "stop section.pb.gz", "go"]:
        target.work(command)
    assert_only_rounds(directory / "section.pb.gz", rounds)
