"""Growth is told from a level heap and from turnover, and it comes first in the summary."""

import json
import re

import pytest

from harness.unharmed import assert_says

MIB = 1 << 20
ROUNDS = 400  # They take at least 1.6 s.
SMALL_SIZE, CACHED_SIZE, QUEUE_STEP, OLD_QUEUE = 1000, 20000, 64 << 10, 64 * MIB
JEMALLOC = ("-Wl,--no-as-needed", "-ljemalloc")


class Outcome:
    """A finished run: its summary, the functions of its table in order, and their trends."""

    def __init__(self, tracer, path):
        self.profile, self.summary = tracer.profile(), tracer.stderr
        self.report = json.loads(path.read_text())
        table = self.summary.partition("call site\n")[2].partition("\n\n")[0]
        self.rows = {
            found[1]: found[0] for found in re.finditer(r".*?  (\w+) \(\S+trends\.c:.*", table)
        }
        self.trends = {trend["site"].split()[0]: trend for trend in self.report["trends"]}

    def marks(self):
        return {function: trend["mark"] for function, trend in self.trends.items()}

    def assert_steady_rate(self, function, grown):
        """The rounds filled most of the run, at a pace that the machine's load may vary."""
        mean = grown / self.report["duration_seconds"]
        assert mean / 2 < self.trends[function]["bytes_per_second"] < mean * 2
        assert re.search(r"growing [\d.]+ .iB/s", self.rows[function])


@pytest.fixture
def run(start, attach, tmp_path):
    def run(steps, *options, flags=(), rounds=ROUNDS):
        target = start("trends", flags=flags)
        tracer = attach(target, "-o", "heap.json", *options, rate="auto")
        target.work(f"{rounds} {steps}")
        tracer.stop()
        return Outcome(tracer, tmp_path / "heap.json")

    return run


@pytest.mark.only_fast
@pytest.mark.parametrize("flags", [(), JEMALLOC], ids=["glibc", "jemalloc"])
def test_full_cache_is_turnover_and_no_leak(run, flags):
    outcome = run("cache", "--older-than", "500ms", flags=flags)
    assert outcome.marks() == {"bounded_cache": "turnover"}
    assert outcome.trends["bounded_cache"]["growth_bytes"] <= 2 * CACHED_SIZE
    assert re.search(r"Of the [\d.]+ MiB in use, [\d.]+ MiB is turnover", outcome.summary)
    assert outcome.profile.at("bounded_cache").inuse_space > MIB


def test_leaks_rank_above_a_larger_cache(run):
    outcome = run("leak unbounded cache table", "--older-than", "500ms")
    assert outcome.marks() == {
        "true_leak": "growing",
        "unbounded_cache": "growing",
        "build_table": "level",
        "bounded_cache": "turnover",
    }
    assert list(outcome.rows)[2:] == ["build_table", "bounded_cache"] == list(outcome.trends)[2:]
    outcome.assert_steady_rate("true_leak", ROUNDS * SMALL_SIZE)
    times, sizes = zip(*outcome.trends["true_leak"]["series"])
    assert list(times) == sorted(times) and list(sizes) == sorted(sizes) and len(times) <= 32
    assert (sizes[0], sizes[-1]) == (0, ROUNDS * SMALL_SIZE)


@pytest.mark.only_fast
def test_leak_check_tells_the_lost_from_the_held(run):
    outcome = run("leak unbounded cache", "--leaks")
    assert re.search(r"growing .*, held by g_entries", outcome.rows["unbounded_cache"])
    assert re.search(r"turnover .*, held by g_cache", outcome.rows["bounded_cache"])
    assert "held by" not in outcome.rows["true_leak"]
    leaked = outcome.report["totals"]["leaked_objects"]["value"]
    assert ROUNDS - 2 <= leaked <= ROUNDS


@pytest.mark.only_fast
@pytest.mark.parametrize(
    "steps, options", [("cache twin", ()), ("cache", ("--no-walk",))], ids=["shared", "no walk"]
)
def test_turnover_is_not_guessed(run, steps, options):
    outcome = run(steps, *options)
    assert set(outcome.marks().values()) == {"unknown"}
    assert_says(outcome.summary, "may be growth or turnover")


@pytest.mark.only_fast
def test_rss_confirms_growth_where_nothing_is_walked(run):
    run("twin", "--no-walk").assert_steady_rate("leak_of_cached_size", ROUNDS * CACHED_SIZE)


@pytest.mark.only_fast
def test_cumulative_type_keeps_its_order(run):
    outcome = run("leak cache", "--type", "alloc_space")
    assert list(outcome.rows) == ["bounded_cache", "true_leak"]


def test_queue_is_as_old_as_its_first_block(run):
    outcome = run("new-queue", "--older-than", "1s")
    assert outcome.profile.at("enqueue").inuse_space == pytest.approx(ROUNDS * QUEUE_STEP, abs=MIB)
    outcome.assert_steady_rate("enqueue", ROUNDS * QUEUE_STEP)


@pytest.mark.only_fast
def test_older_queue_is_old_and_grows_by_the_difference(run):
    outcome = run("old-queue", "--older-than", "1s")
    grown = ROUNDS * QUEUE_STEP
    assert outcome.profile.at("enqueue").inuse_space == pytest.approx(OLD_QUEUE + grown, abs=MIB)
    assert grown / 2 < outcome.trends["enqueue"]["growth_bytes"] < grown + MIB
    assert_says(outcome.summary, "resized blocks had it before the attach")


@pytest.mark.only_fast
def test_untouched_block_does_not_top_the_table(run):
    outcome = run("reserve table", rounds=1)
    assert list(outcome.rows) == ["build_table", "reserve"]
    assert re.search(r"in use +resident", outcome.summary)
    assert re.search(r"1 GiB exact +\d+ KiB", outcome.rows["reserve"])


@pytest.mark.only_fast
def test_launch_has_no_turnover(build, launch, tmp_path):
    tracer = launch(build("trends"), options=["-r", "auto"])
    tracer.send(f"{ROUNDS} twin cache")
    tracer.process.stdin.close()
    outcome = Outcome(tracer, tmp_path / "heap.json")
    assert outcome.marks()["leak_of_cached_size"] == "growing"
    assert next(iter(outcome.rows)) == "leak_of_cached_size"
    assert outcome.trends["bounded_cache"]["replaced_bytes"] == 0
