"""A target that dies while its threads make threads and children of every kind ends the run."""

import signal

TARGET_KILLED = 4


def test_100_deaths_of_a_busy_target_each_end_the_run(start, attach):
    for _ in range(100):
        target = start("commotion")
        tracer = attach(target, rate="1G")
        target.signal(signal.SIGKILL)
        assert tracer.wait() == TARGET_KILLED, tracer.stderr
        target.close()
