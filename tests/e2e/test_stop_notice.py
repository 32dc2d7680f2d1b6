"""The summary says when our stops have cost the target more than 2% of its time."""

import re

import pytest

from harness import saved

pytestmark = pytest.mark.only_fast

NOTICE = re.compile(r"^.*kept a thread waiting for about ([\d.]+)% of the time.*$", re.MULTILINE)


@pytest.fixture
def profile_of(start, attach):
    """profile_of(line, *arguments) is a finished run in which many_threads.c obeyed that line."""

    def profile_of(line, *arguments):
        target = start("many_threads", 2)
        tracer = attach(target, *arguments, rate="auto")
        target.work(line)
        assert tracer.stop() == 0
        return tracer

    return profile_of


@pytest.mark.parametrize("line", ["raise 10000", "thread 2500"])
def test_notice_gives_the_share_and_the_option_also_when_saved(profile_of, line):
    tracer = profile_of(line)
    notice = NOTICE.search(tracer.stderr)
    assert notice and "--hands-off" in notice[0], tracer.stderr
    assert notice[0] in saved.text_report(tracer.output)
    quality = saved.report(tracer.output)["quality"]
    assert 100 * quality["waiting_share"] == pytest.approx(float(notice[1]), abs=0.6)
    assert 0.02 < quality["waiting_share"] <= 1 and not quality["warnings"]


def test_option_is_not_named_for_waits_in_the_loader(profile_of):
    tracer = profile_of("load 1500")
    notice = NOTICE.search(tracer.stderr)
    assert notice and "libraries" in notice[0] and "--hands-off" not in notice[0], tracer.stderr


def test_option_is_not_named_in_a_launch(build, launch):
    tracer = launch(build("many_threads"), 2)
    tracer.send("raise 10000")
    tracer.process.stdin.close()
    assert tracer.wait() == 0
    notice = NOTICE.search(tracer.stderr)
    assert notice and "--hands-off" not in notice[0], tracer.stderr


def test_table_of_processes_is_set_off_from_the_notice(build, launch):
    tracer = launch("sh", "-c", '"$0" 2; true', build("many_threads"))
    tracer.send("raise 10000")
    tracer.process.stdin.close()
    assert tracer.wait() == 0
    assert NOTICE.search(tracer.stderr) and re.search(r"\n\n +pid +peak", tracer.stderr)


def test_short_run_with_a_few_stops_has_no_notice(profile_of):
    tracer = profile_of("raise 5")
    assert not NOTICE.search(tracer.stderr), tracer.stderr
    assert "waiting_share" not in saved.report(tracer.output)["quality"]


def test_signals_cost_nothing_under_hands_off(profile_of):
    tracer = profile_of("raise 10000", "--hands-off")
    assert not NOTICE.search(tracer.stderr), tracer.stderr
