"""What the exact tests (tests/e2e) and the stress runs (tests/stress) share."""
