/* The threads of the traced processes, for /debug/pprof/goroutine. Each process is held once, and
 * is read at its STOP_HELD. The handler of that stop releases it, as after a dlopen(). */
#pragma once

#include "session/process_table.h"

struct scraped_threads;

/* Starts the holds. */
struct scraped_threads *scraped_threads_begin(const struct process_table *processes);

/* `scrape` may be NULL. */
void scraped_threads_destroy(struct scraped_threads *scrape);

void scraped_threads_on_held(struct scraped_threads *scrape, struct tracee *tracee);

/* Returns when to call it again, or 0 once every process has been read or has ended. A process that
 * is not held in time is read as it runs. */
uint64_t scraped_threads_poll(struct scraped_threads *scrape);

/* Moves the processes that were read, and the warnings, to a recording that has none. */
void scraped_threads_record(struct scraped_threads *scrape, struct recording *recording);
