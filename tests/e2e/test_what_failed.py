"""The summary ends with the right line for each failure, and with none for what did not fail."""

import pytest

from harness.sources import place_of
from harness.unharmed import assert_says, forbid_core_dumps


@pytest.fixture
def what_failed(tool):
    def what_failed(*arguments):
        tracer = tool(*arguments, preexec_fn=forbid_core_dumps)
        assert tracer.wait() != 0
        _, found, rest = tracer.stderr.partition("What failed:\n")
        assert found, tracer.stderr
        return rest.splitlines()

    return what_failed


@pytest.mark.parametrize("function", ["core::lookup", "pthread_worker", "__list_add"])
def test_own_function_with_a_runtimes_name_is_guilty(build, what_failed, function):
    [line] = what_failed("--", build("namesakes"), function)
    assert f", in {function} (" in line


def test_libc_of_a_static_program_is_not_guilty(build, what_failed):
    [line] = what_failed("--", build("failing_test", "-static"), "double_free")
    assert place_of("second free") + ")" in line


def test_budget_of_all_processes_together_has_a_line(build, what_failed):
    budget = ["-r", 1, "--fail-above", "peak_space=100K"]
    lines = what_failed(*budget, "--", "sh", "-c", '"$0" leak; true', build("failing_test"))
    assert_says(lines[0], "peak_space of all processes together", "over the budget")
    assert_says(lines[1], "(failing_test leak)", place_of("leak"))


def test_leak_within_its_budget_has_none(build, what_failed):
    script = ["--", "sh", "-c", '"$0" leak; "$0" double_free', build("failing_test")]
    for limit, is_named in (("0", True), ("1G", False)):
        lines = what_failed("--fail-above", f"leaked_space={limit}", *script)
        assert is_named == any("(failing_test leak) leaked" in line for line in lines)


def test_hang_names_its_system_call(what_failed):
    [line] = what_failed("--timeout", "1s", "--", "sleep", "1000")
    assert line.endswith("nanosleep") and ", waiting in " in line
