/* Decides when a probe searches its new modules for functions to hook. Private to probe/.
 *
 * Symbol tables that may be slow to come are read by a worker, so the tracing thread serves every
 * other process meanwhile. The thread that has loaded the module waits for them, up to a limit.
 * After that it runs on, with a warning, and the module is searched again when they arrive. */
#pragma once

#include "target/address_space.h"

struct probe;

/* All zeros is one with nothing to do. */
struct hook_search {
    bool is_due;       /* there are new modules, whose symbols are being waited for */
    uint64_t deadline; /* of that wait */
    bool was_running;  /* the wait began before the attach, so the process is not held for it */
    bool owes_hold;    /* arming was put off, and takes a new hold when the wait is over */
    module_list late;  /* searched, but not yet with all their symbols */
};

struct hook_search hook_search_copy(const struct hook_search *search);
void hook_search_release(struct hook_search *search);

/* Call this after an update of the modules. New ones are searched at once, if that need not wait.
 */
void hook_search_begin(struct probe *probe);

/* Goes on with a search that has waited, and starts a hold if that is needed. Returns when to call
 * it again, unless a worker signals the wakeup first. */
uint64_t hook_search_poll(struct probe *probe);

/* For a held tracee. If this returns true, leave the tracee alone: another STOP_HELD follows. */
bool hook_search_puts_off_arming(struct probe *probe);
