"""Runs tests on Debian's kernel under qemu. agent.py and the shell scripts run in the guest."""
