"""Command prefixes that create and enter Linux namespaces, with or without root."""

import os


def unshare(*options):
    """Without root, a new user namespace supplies the capabilities that the others take."""
    return ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]


def nsenter(pid, *options):
    """Enters namespaces that unshare() created."""
    user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
    return ["nsenter", "--target", pid, *user, *options]
