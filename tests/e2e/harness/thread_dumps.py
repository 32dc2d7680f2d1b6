"""Drives tests/targets/lock_waits.c, and reads the threads in a JSON report."""

from harness import procfs
from harness.inspection import only_process
from harness.waiting import wait_until


def wait_until_settled(pid):
    """Until no thread but a spinner runs, and none has been switched since the look before."""
    looks = [None]

    def is_settled():
        statuses = [s for s in procfs.thread_statuses(pid).values() if s["Name"] != "spinner"]
        looks.append([(s["State"][0], s["voluntary_ctxt_switches"]) for s in statuses])
        return looks[-1] == looks[-2] and all(state in "SDZ" for state, _ in looks[-1])

    wait_until(is_settled, "the threads wait")


def command(target, *lines, pid=None):
    for line in lines:
        target.work(line)
    wait_until_settled(pid or target.pid)
    return target


def tids_by_name(pid):
    return {status["Name"]: tid for tid, status in procfs.thread_statuses(pid).items()}


def dumped(tool, *arguments):
    return only_process(tool("stacks", *arguments, "-o", "json:-"))


def by_name(process):
    return {thread["name"]: thread for thread in process["threads"]}


def functions(thread):
    return [frame["function"] for frame in thread["stack"]]
