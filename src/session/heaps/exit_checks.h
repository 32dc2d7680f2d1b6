/* Checks each process for leaks as it exits normally. One of its threads is kept in its exit stop,
 * so that the memory stays, until the others have exited and a worker has read the heap. The
 * process then gets the findings. The same worker first reads the residency of every process that
 * ends, with or without --leaks. All of this is for the tracing thread. */
#pragma once

#include "cli/options.h"
#include "session/process_table.h"

struct exit_checks;

/* `wakeup` is signalled when exit_checks_poll() has work. */
struct exit_checks *exit_checks_create(const struct options *options, struct tracer *tracer,
                                       int wakeup);

/* Call exit_checks_finish() first. `checks` may be NULL. */
void exit_checks_destroy(struct exit_checks *checks);

/* For each STOP_THREAD_EXIT of an active binding, before its probe releases its files. Returns true
 * if it has taken over the resuming of the thread. */
bool exit_checks_on_thread_exit(struct exit_checks *checks, struct binding binding,
                                const struct stop *stop);

/* The tracee is gone, or is being let go. A check that still needs it is left undecided. */
void exit_checks_forget(struct exit_checks *checks, const struct tracee *tracee);

/* Starts the checks that are ready, and resumes the threads that have waited enough. Returns when
 * to call it again. */
uint64_t exit_checks_poll(struct exit_checks *checks);

/* Resumes every thread that is kept now. Those checks are undecided. */
void exit_checks_cancel(struct exit_checks *checks);

bool exit_checks_keep_threads(const struct exit_checks *checks);

/* Waits until the findings are named. No process may be traced any more. */
void exit_checks_finish(struct exit_checks *checks);
