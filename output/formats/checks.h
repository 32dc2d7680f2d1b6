/* What a CI job asks of a profile, as a list of checks that pass or fail. Markdown and JUnit XML
 * render the same list. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

/* In the order of the list. */
enum check_result {
    CHECK_FAILED,
    CHECK_UNDECIDED,
    CHECK_PASSED,
    CHECK_RESULT_COUNT,
};

enum check_subject {
    CHECK_INCIDENT, /* a crash, a kill or a timeout that is a fault of the job */
    CHECK_DEADLOCK, /* whether a process of `stacks` waits for a mutex for ever */
    CHECK_BUDGET,
    CHECK_COMMAND, /* whether a launched command exited with status 0 */
    CHECK_ENDING,  /* a process ended untraced, so it may have crashed */
};

struct check {
    enum check_subject subject;
    enum check_result result;
    const char *kind; /* "crash", "kill", "timeout", "deadlock", "budget", "command" or "ending" */
    char *limit;      /* of a budget, such as "inuse_space at most 10 MiB"; or NULL */
    char *message;    /* one line */
    const struct profile_process *process; /* NULL if it is about several */
    const struct profile_verdict *verdict; /* of a budget */
};

typedef VEC(struct check) check_list;

/* The checks point into the profile. */
check_list checks_collect(const struct profile *profile);
void checks_release(check_list *checks);

size_t checks_count(const check_list *checks, enum check_result result);

/* Appends the stacks or the call sites behind a check as lines of text; nothing if it has passed.
 * For a budget, this takes a pass over all samples. */
void check_put_details(struct buffer *out, const struct profile *profile, const struct check *check,
                       bool is_brief);
