/* Attends to the user while the main thread reads a heap: shows the progress on a terminal, and
 * cancels the work at Ctrl-C or any other signal that would end or stop us. */
#pragma once

#include "inspect/progress.h"
#include "launch/command.h"

/* Its maker sets the first three fields, and leaves the rest zero. */
struct attendant {
    const struct signals *signals;
    struct command *command; /* it gets the signals too; or NULL */
    uint64_t deaf_until;     /* an earlier signal repeats the one that ended profiling */

    uint64_t shows_from;
    bool has_shown, was_cancelled;
};

/* For one piece of work. If the user has cancelled an earlier one, it has stopped already. */
struct progress attendant_progress(struct attendant *attendant, uint64_t deadline);

/* Erases the progress line. */
void attendant_finish(struct attendant *attendant);
