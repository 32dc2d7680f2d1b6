"""An attach that races an exec by one of many threads neither hangs nor fails."""


def test_attaches_to_a_process_that_keeps_calling_exec(start, attach):
    target = start("exec_loop")
    for _ in range(200):
        tracer = attach(target)
        assert tracer.stop() == 0 and "not profiled" not in tracer.stderr, tracer.stderr
        assert target.process.poll() is None
