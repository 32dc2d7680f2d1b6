"""Runs tests on Debian's kernel under qemu. Only agent.py and init.sh run in the guest."""
