"""A tracer that crashes at an arbitrary point of a run leaves a busy target unharmed."""

import pytest


@pytest.mark.parametrize("moment", ["before", "after"])
def test_busy_target_survives_a_fault_early_or_late(start, survives_crash, moment):
    target = start("commotion")
    calls = [round(1.5**power) for power in range(1, 18)]
    assert sum(survives_crash(target, call=call, moment=moment) for call in calls) > 5
