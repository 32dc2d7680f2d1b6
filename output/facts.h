/* What a profile says of its run, beside the samples. Strings are the profile's. */
#pragma once

#include "base/vec.h"
#include "output/sample.h"

struct profile_amount {
    double value;
    double margin; /* two standard errors; 0 if there is no sampling error */
};

struct profile_process {
    int pid;
    string_id name, command;
    string_id ending;        /* such as "exited with status 0" */
    int exit_status, signal; /* -1 unless it ended that way */
    bool by_oom_killer;
    struct profile_amount totals[PROFILE_MAX_TYPES];

    int crashed_thread; /* or 0 */
    struct profile_sample crash_stack;
    bool has_fault_address;
    uint64_t fault_address;
};

struct profile_verdict {
    size_t type;
    double limit;
    int process; /* an index; -1 for them all together */
    struct profile_amount found;
    bool exceeded;
};

struct profile_moment {
    uint64_t time; /* nanoseconds since the start */
    uint64_t live, anonymous_rss;
};

struct profile_facts {
    uint64_t duration; /* nanoseconds */
    string_id ending;
    struct profile_amount totals[PROFILE_MAX_TYPES];
    struct profile_amount peak;            /* of all processes at one time */
    VEC(struct profile_process) processes; /* the target first */
    VEC(struct profile_verdict) verdicts;
    VEC(struct profile_moment) timeline;

    uint64_t samples, lowest_rate, highest_rate;
    bool has_losses;
    double complete_stacks, named_frames; /* shares */
    VEC(string_id) warnings;
};
