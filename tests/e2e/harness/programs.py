"""Compiles the C and C++ programs of tests/targets."""

import os
import subprocess
from pathlib import Path

from harness.waiting import SLOWDOWN

REPOSITORY = Path(__file__).resolve().parents[3]
SOURCES = REPOSITORY / "tests" / "targets"
FLAGS = "-O2 -g -fomit-frame-pointer -fno-builtin -D_GNU_SOURCE -pthread -Wall -Wextra".split()
FLAGS.append(f"-DSLOWDOWN={SLOWDOWN}")


class Programs:
    """Builds each combination of source and flags once, in a folder from new_folder()."""

    def __init__(self, new_folder):
        self._new_folder = new_folder
        self._built = {}

    def build(self, name, *flags, compiler=None):
        """The path of NAME.c compiled with these extra flags. Its file name is NAME."""
        key = (name, flags, compiler)
        if key not in self._built:
            program = self._new_folder() / name
            [source] = SOURCES.glob(f"{name}.c*")
            usual = os.environ.get("CC", "cc") if source.suffix == ".c" else "c++"
            subprocess.run([compiler or usual, *FLAGS, source, "-o", program, *flags], check=True)
            self._built[key] = program
        return self._built[key]
