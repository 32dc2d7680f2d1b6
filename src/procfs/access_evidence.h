/* What can be found out about our right to trace a thread, without touching the thread. */
#pragma once

#include "procfs/status.h"

enum yama_scope {
    YAMA_OFF,
    YAMA_DESCENDANTS,
    YAMA_ADMIN_ONLY,
    YAMA_NOBODY,
};

/* The kernel's own answer to a check of ptrace(2), "Ptrace access mode checking". */
enum access_answer {
    ACCESS_UNKNOWN,
    ACCESS_GRANTED,
    ACCESS_DENIED,
};

struct access_evidence {
    struct status us, target;

    /* Both modes compare the credentials. Only PTRACE_MODE_ATTACH is subject to Yama. */
    enum access_answer read, attach;

    bool not_dumpable; /* never set for a target that runs as root, where it does not show */
    bool is_our_descendant;
    bool in_namespace_that_we_control; /* as a rootless container is, for the user who started it */
    bool outside_our_namespace;        /* we are in a user namespace, and it is in another */

    /* Our bounding set, which limits what sudo could give us. */
    bool could_have_ptrace_capability, could_have_admin_capability;

    enum yama_scope yama;
    bool selinux_denies_ptrace;
};

/* `thread` is the directory of a thread under `proc`. Returns false if it is exiting or gone. */
MUST_CHECK bool access_evidence_gather(const char *proc, const char *thread,
                                       struct access_evidence *evidence);
