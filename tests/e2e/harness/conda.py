"""Installs programs from conda-forge that Debian lacks, or has only in an older release.

They are kept between runs in $XDG_CACHE_HOME/cmemprof-attach-tests, which may be deleted.
"""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.no_skips import leave_out

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cmemprof-attach-tests"
INSTALL_TIMEOUT = 900  # Seconds.


def conda_prefix(package):
    """The folder with bin/, lib/ and include/ of a pinned package, such as "go=1.26.3"."""
    name, _, version = package.partition("=")
    assert version, f"pin the version of {name}"
    prefix = CACHE / f"{name}-{version}"
    complete = prefix / ".complete"
    if not complete.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        # One lock for all prefixes: pytest-xdist's workers also share micromamba's downloads.
        with open(CACHE / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                _install(package, prefix)
                complete.touch()
    return prefix


def _install(package, prefix):
    if not shutil.which("micromamba"):
        leave_out(f"it needs {package} from conda-forge: install micromamba")
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted run has left.
    result = subprocess.run(
        ["micromamba", "create", "--yes", "--quiet", "--root-prefix", CACHE / "micromamba"]
        + ["--prefix", prefix, "--override-channels", "--channel", "conda-forge", package],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=INSTALL_TIMEOUT,
    )
    if result.returncode != 0:
        pytest.fail(f"micromamba cannot install {package}:\n{result.stdout}", pytrace=False)
