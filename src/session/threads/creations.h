/* Follows the making of threads in the traced processes, for /debug/pprof/threadcreate. */
#pragma once

#include "session/process_table.h"

struct creations;

/* The table must outlive it. */
struct creations *creations_create(const struct process_table *processes);

/* No recording of it may be left. `creations` may be NULL. */
void creations_destroy(struct creations *creations);

/* Call this for every stop, before it is handled. */
void creations_on_stop(struct creations *creations, const struct stop *stop);

/* Adds the processes, with their creators, to a recording that has none. */
void creations_record(const struct creations *creations, struct recording *recording);

/* For a process that leaves the table. */
void creations_forget(struct creations *creations, const struct process *process);
