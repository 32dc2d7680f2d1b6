"""Makes the harness importable from every folder of tests, and loads its pytest plugins."""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parent / folder) for folder in ("e2e", "vm")]

pytest_plugins = ["harness.fixtures", "harness.needs_root", "harness.no_skips", "emulation.plugin"]
