"""Fault injection: runs the tracer with targets/fault_shim.c preloaded."""

import os

from harness.unharmed import forbid_core_dumps

FAULT_INJECTED = "fault_shim: injecting the fault"  # The shim's line on stderr.


def with_preload(library, settings):
    """Options for Popen that preload a library into the tracer, and add to its environment."""
    preload = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    return dict(env=os.environ | preload | settings, preexec_fn=forbid_core_dumps)


def with_fault(build, **fault):
    """Keyword arguments for attach(). `call=3` sets FAULT_CALL=3, and so on: see fault_shim.c."""
    settings = {f"FAULT_{name.upper()}": str(value) for name, value in fault.items()}
    return dict(wait=False, **with_preload(build("fault_shim", "-shared", "-fPIC"), settings))
