"""Runs Go's own tools."""

import re
import subprocess

TOP_ROW = re.compile(r"^ *(-?\d+)B? +\S+% +\S+% +(-?\d+)B? +\S+% +(\S+)", re.MULTILINE)
BUILD_TIMEOUT = 300  # Seconds. Go may have to compile the tool first.


def go(*arguments):
    """The stdout of a `go` command, which must succeed."""
    result = subprocess.run(
        ["go", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_TIMEOUT,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def go_pprof(*arguments):
    return go("tool", "pprof", *arguments)


def pprof_top(*arguments, column="flat"):
    """The rows of `pprof -top` that are not zero in this column, in order."""
    rows = TOP_ROW.findall(go_pprof("-top", "-nodefraction=0", *arguments))
    values = {name: int(flat if column == "flat" else cum) for flat, cum, name in rows}
    return {name: value for name, value in values.items() if value}
