/* A session is one run of the profiler. It attaches to its processes or launches them, handles
 * their stops until there is a reason to end, and detaches. lifecycle.h names the phases. */
#pragma once

#include "cli/options.h"
#include "report/reporter.h"

struct session;

/* The options and the reporter must outlive it, and it must outlive the reporter's last use. */
struct session *session_create(const struct options *options, struct reporter *reporter);
void session_destroy(struct session *session);

/* Runs on the calling thread, which becomes the tracing thread. Whether it fails or not, it returns
 * with the processes' code as it was, and with our other threads ended. */
MUST_CHECK int session_run(struct session *session, struct failure *why);

/* All that the run has seen, for the caller to destroy. NULL if profiling never began. */
struct recording *session_recording(const struct session *session);

/* Whether a signal killed the process of -p. */
bool session_target_was_killed(const struct session *session);

/* Waits for the command after "--", if that still runs. Returns its status as a shell gives it, 0
 * if there was no command, or 124 after --timeout. */
int session_wait_for_command(struct session *session);
