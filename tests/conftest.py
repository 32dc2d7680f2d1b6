"""Makes the harness importable from tests/e2e and tests/stress, and loads its pytest plugins."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "e2e"))

pytest_plugins = ["harness.fixtures", "harness.needs_root", "harness.no_skips"]
