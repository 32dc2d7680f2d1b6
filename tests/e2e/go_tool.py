"""Runs Go's own tools."""

import subprocess

BUILD_PATIENCE = 300  # Seconds. Go may have to compile the tool first.


def go(*arguments):
    """The stdout of a `go` command, which must succeed."""
    result = subprocess.run(
        ["go", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_PATIENCE,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def go_pprof(*arguments):
    return go("tool", "pprof", *arguments)
