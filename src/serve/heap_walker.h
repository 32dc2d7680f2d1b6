/* How the server has the processes' heaps read, for the scrapes that show their accounts. */
#pragma once

#include "report/recording.h"

struct heap_walker {
    /* Runs on the server's thread, with the recording that it was last given. */
    void (*walk)(void *context, struct recording *recording);
    void *context;
    /* Runs on that thread too, with each recording, and reads any residency that it lacks. */
    void (*complete)(struct recording *recording);
};
