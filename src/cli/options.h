/* The command line. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/log.h"
#include "base/vec.h"
#include "heap/sampling.h"
#include "hooks/custom.h"
#include "output/files/destination.h"
#include "probe/probe.h"
#include "report/budgets.h"
#include "report/comparison/reference.h"
#include "report/suppressions.h"
#include "report/wrappers.h"
#include "serve/endpoint.h"
#include "symbols/module.h"

/* What the first word asks for. */
enum mode {
    MODE_PROFILE, /* an attach or a launch, which has no word */
    MODE_INSPECT,
    MODE_STACKS,
    MODE_REPORT,
    MODE_COUNT,
};

enum action {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
};

/* The value of --dump-above. At most one field is nonzero. */
struct threshold {
    uint64_t bytes;
    double percent;
};

struct options {
    enum mode mode;
    enum action action;
    pid_t pid;
    const char *process_name;          /* in place of the pid */
    uint64_t duration;                 /* nanoseconds, or NEVER */
    uint64_t timeout;                  /* nanoseconds, or 0 */
    uint64_t rate;                     /* or RATE_AUTO */
    char *core, *executable;           /* or NULL */
    VEC(char *) saved_files;           /* what `report` reads */
    char *baseline_path;               /* or NULL */
    struct reference *baseline;        /* what main() has read from there, or NULL */
    struct suppressions *suppressions; /* or NULL */
    uint64_t older_than;
    const struct probe_kind *breakpoints;
    bool rate_was_given;
    bool checks_leaks, pauses, skips_walk;
    bool trust_seccomp, dry_run, is_hands_off, awaits_process;
    struct custom custom;
    struct wrappers wrappers;
    struct debug_search debug_search;
    enum log_level log_level;
    VEC(struct destination *) outputs; /* at least one in MODE_PROFILE */
    bool profile_on_stdout, per_process;
    bool launches; /* the command is what is profiled */
    bool follows_forks, follow_was_given;
    enum sample_type_id
        type;        /* SAMPLE_TYPE_COUNT until it is chosen, which `report` leaves to the file */
    char *type_name; /* the --type of `report`, whose files may have any; or NULL */
    bool with_peak;
    bool explains_growth, hooks_mappings;
    bool asks_for_residency;  /* --type or a budget names resident_space */
    bool walks_for_residency; /* so even the heap of a launched or exiting process is walked */
    struct budgets budgets;
    int error_status;
    union endpoint endpoint;
    uint64_t interval; /* or 0 */
    struct threshold dump_above;
    char **command; /* the words after "--", ending in NULL; or NULL */
};

/* A failure is wrong usage. Call options_release() either way. */
MUST_CHECK int options_parse(int argc, char **argv, struct options *options, struct failure *why);
void options_release(struct options *options);

void options_print_help(enum mode mode, FILE *stream);
