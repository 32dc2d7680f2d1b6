/* What a profile says about the run that made it. */
#pragma once

#include <sys/types.h>

#include "base/notes.h"
#include "heap/sampling.h"
#include "report/wrappers.h"
#include "symbols/module.h"
#include "trace/footprint.h"

struct run {
    pid_t pid;
    char *name;                      /* the process's short name */
    char *command;                   /* its command line, joined by spaces */
    const struct module *executable; /* or NULL */
    const char *breakpoints;         /* the kind */
    uint64_t rate;                   /* as asked for */
    struct rates rates;
    uint64_t older_than; /* nanoseconds */
    struct footprint growth;
    bool without_frees, without_sizes; /* as --alloc can be */
    const struct wrappers *wrappers;   /* or NULL */
    uint64_t started;                  /* nanoseconds since the epoch */
    uint64_t duration;                 /* nanoseconds */
    const char *ending; /* such as "the duration passed" or "the process exited with status 0" */
    struct notes notes;
};
