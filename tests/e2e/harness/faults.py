"""Runs of the tracer under fault_shim.c."""

import os

from harness.unharmed import forbid_core_dumps

STRIKING = "fault_shim: striking"


def with_fault(build, **fault):
    """Options for attach(). The keywords are the shim's settings, without FAULT_."""
    settings = {f"FAULT_{name.upper()}": str(value) for name, value in fault.items()}
    preload = {
        "LD_PRELOAD": str(build("fault_shim", "-shared", "-fPIC")),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    return dict(wait=False, env=os.environ | preload | settings, preexec_fn=forbid_core_dumps)
