/* A profile holds all that any report shows: named stacks, their values and errors, and what is
 * known of the run. It needs neither the process nor its files.
 *
 * It is plain data, in the shape of pprof's profile.proto: the id of a mapping, a function or a
 * location is its index plus one, and 0 is none. A "type" is an index into `types`. */
#pragma once

#include "base/intern.h"
#include "output/comparison.h"
#include "output/run_info.h"
#include "output/sampling_info.h"
#include "output/site_trend.h"
#include "output/thread_info.h"

/* An index into the profile's strings. 0 is "". */
typedef uint32_t string_id;
typedef VEC(string_id) string_ids;

struct profile_mapping {
    struct range code;
    uint64_t file_offset;
    string_id file, build_id;
    bool has_functions, has_lines; /* true of every location in it */
    bool has_debug_info;
    uint64_t link_address; /* code.start as the module's file has it, or 0 if unknown */
};

struct profile_function {
    string_id name, system_name, file;
    uint32_t start_line;
};

struct profile_line {
    uint32_t function, line;
};

struct profile_location {
    uint64_t address;
    uint32_t mapping;
    struct profile_line *lines; /* inlined callees first */
    size_t line_count;          /* 0 if the address has no name */
    bool is_synthetic;          /* it stands for no code, as [truncated] does */
};

/* One function call of a stack, inlined or not: an index into the stack's locations, and an index
 * into that location's lines. */
struct profile_call {
    uint32_t frame, line;
};

/* A stack that is not complete has a synthetic last location. */
enum stack_end {
    STACK_COMPLETE,
    STACK_UNWIND_FAILED, /* [truncated] */
    STACK_TOO_DEEP,      /* [truncated] */
    STACK_LOST,          /* [lost] */
};

struct profile_stack {
    uint32_t *locations; /* ids, the leaf first */
    uint32_t depth;
    enum stack_end end;
    struct profile_call site; /* the innermost call that is not an allocator's wrapper */
};

struct profile_value {
    int64_t value;         /* a whole number, so that every format adds up to the same totals */
    double variance, seen; /* as in struct estimate */
};

struct profile_sample {
    struct profile_stack stack;
    struct profile_value *values; /* by type */
    uint64_t sampled_calls;       /* how many samples were merged into this one */
    int64_t block_size;           /* the "bytes" label, or 0 for none */
    uint32_t process;             /* an index */
    bool is_suppressed;
    uint64_t row;     /* by which the process's findings know it; 0 if it comes from those alone */
    string_id thread; /* the "thread" label, or 0 for none */
    bool is_mapping;  /* it stands for mappings, so it has no row, and only RESIDENT_SPACE */
    uint8_t cause;    /* with `is_mapping`: the enum growth_cause that it is part of */
};

static inline struct estimate profile_sample_estimate(const struct profile_sample *sample,
                                                      size_t type)
{
    struct profile_value value = sample->values[type];
    return (struct estimate){(double)value.value, value.variance, value.seen};
}

struct profile_thread {
    struct thread_info info;
    struct profile_stack stack;
};

/* What budgets need to know of one type's figures among the processes of a merged group. Each
 * amount has the value of the process with the highest lower bound, and the highest upper bound of
 * all. */
struct highest_figure {
    struct amount whole, unsuppressed;
    pid_t whole_pid, unsuppressed_pid; /* whose value that is; 0 if it is not known */
    double of_any_age;                 /* the highest upper bound without --older-than */
    uint32_t sampled;                  /* how many of the figures are estimates */
};

struct profile_process {
    struct process_info info;
    struct sampling_info sampling;
    string_id executable;             /* its path, or 0 */
    struct amount *totals;            /* by type */
    struct amount *unsuppressed;      /* see profile_unsuppressed() */
    struct highest_figure *highest;   /* by type, in a merged group; else NULL */
    struct profile_stack crash_stack; /* if `info` has a crashed thread */
    /* Of the block that `info.crash` is about. Each has a depth of 0 if it is unknown. */
    struct profile_stack allocating_stack, freeing_stack;
    VEC(struct profile_thread) threads; /* at a crash, a kill or a timeout, or on request */
};

#define ALL_PROCESSES (-1)

enum verdict {
    VERDICT_KEPT,      /* the upper bound is at or under the limit */
    VERDICT_UNDECIDED, /* the run proves neither */
    VERDICT_EXCEEDED,  /* the lower bound is over the limit */
};

/* Why a verdict is undecided, the weightiest last. */
enum doubt {
    DOUBT_NONE,
    DOUBT_STATED, /* in words: the baseline is unfit, or a saved verdict no longer applies */
    DOUBT_ORDER,  /* the limit lies between the bounds of the peak of several processes */
    DOUBT_SUPPRESSED_PEAK, /* only the peak of the whole is known, with the suppressed stacks */
    DOUBT_BOUNDS,          /* the limit lies between them */
    DOUBT_TOO_YOUNG,       /* the process ran for less than --older-than */
    DOUBT_LOSSES,
    DOUBT_UNFINISHED, /* a launched process was not profiled to its end */
    DOUBT_UNSEEN_CALLS,
    DOUBT_UNSEEN_FREES,
    DOUBT_UNSETTLED, /* some of the leaks may be false */
    DOUBT_UNREAD,    /* the heap was not walked whole, or not checked for leaks */
};

/* The outcome of a budget of --fail-above: one figure that exceeds it, or else the highest.
 * For one of --fail-growth, the figure is the change of all processes together. */
struct profile_verdict {
    size_t type;
    double limit;
    int process; /* an index, or ALL_PROCESSES together */
    struct amount found;
    enum verdict verdict;
    enum doubt doubt;
    int doubted; /* whose figure is in doubt, which need not be the highest; like `process` */
    double doubted_high;
    struct growth_terms growth;
    string_id stated_doubt; /* with DOUBT_STATED: what is amiss, and the remedy */
};

/* What one suppression matched. A sample counts under each that matches it. */
struct profile_suppression {
    string_id pattern;
    string_id first_match; /* a function, a source file or a module; or 0 */
    uint64_t stacks;
    int64_t values[SAMPLE_TYPE_COUNT]; /* by type */
};

/* What a process's findings say of one of its call sites. */
struct held_site {
    string_id function, location; /* as describe_function() and describe_call() give them */
    uint32_t process;             /* an index */
    string_id holder;             /* the root that holds the most of its live bytes, or 0 */
    uint64_t held_bytes;          /* an estimate of those bytes */
    struct block_count inferred;  /* blocks from before the attach that look like its own */
};

/* See output/site_names.h. */
struct site_names {
    struct intern texts;
    uint32_t *by_sample; /* numbers of texts; NULL until they are found */
};

struct profile {
    VEC(struct sample_type) types; /* their strings must outlive the profile */
    size_t default_type;
    struct intern strings, functions;
    VEC(struct profile_mapping) mappings; /* the executable first */
    VEC(struct profile_location) locations;
    VEC(struct profile_sample) samples;
    string_ids comments;
    string_ids hints; /* sentences on the flags with which a runtime shows more */
    string_id drop_frames;
    string_ids skip_patterns; /* those of --skip, with which the call sites were found */
    struct profile_period {
        string_id type, unit; /* 0 in a heap profile, whose period is its coarsest rate */
        uint64_t length;
    } period;

    struct run_info run;
    struct sampling_info sampling;
    uint64_t difference_over;              /* nanoseconds; 0 unless the values are changes */
    VEC(struct profile_process) processes; /* the target first; some may be merged groups */
    struct amount *totals;                 /* by type, summed over the processes */
    struct amount peak;                    /* the most live bytes of all processes at one time */
    VEC(struct profile_verdict) verdicts;
    VEC(struct profile_suppression) suppressions;
    VEC(struct held_site) held_sites; /* the largest first */
    VEC(struct site_trend) trends;    /* of the largest sites, growth first */
    struct comparison *comparison;    /* with the baseline, or NULL */
    struct site_names *site_names;    /* a cache, which even a const profile may fill */
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

void site_names_release(struct site_names *names);

/* All text that these functions copy into a profile goes through make_printable(). */
string_id profile_add_string(struct profile *profile, const char *text);
void profile_add_comment(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
void profile_set_run(struct profile *profile, const struct run_info *run);

/* The types must be set first. The result's totals are zero. */
struct profile_process *profile_add_process(struct profile *profile,
                                            const struct process_info *info);

/* Equal functions get the same id. */
uint32_t profile_add_function(struct profile *profile, struct profile_function function);

#define NO_TYPE SIZE_MAX

/* Where the profile has that sample type, or NO_TYPE. */
size_t profile_find_type(const struct profile *profile, enum sample_type_id id);

/* The same for a type of another profile, by its name and unit. */
size_t profile_find_same_type(const struct profile *profile, const struct sample_type *wanted);

/* The total of that sample type; exactly 0 if the profile does not have it. */
struct amount profile_total(const struct profile *profile, enum sample_type_id id);

/* A sample's value of that type; 0 if the profile does not have it. */
int64_t profile_sample_value(const struct profile *profile, const struct profile_sample *sample,
                             enum sample_type_id id);

/* How many processes it has, with those in merged groups; and how many of them were merged. */
size_t profile_count_processes(const struct profile *profile);
size_t profile_count_merged(const struct profile *profile);

/* How many of the profile's figures exceed their budgets. */
int profile_count_exceeded(const struct profile *profile);

/* Runs with `call` at each function of a stack, from its call site outward. */
#define STACK_EACH_CALL(call, profile, stack)                                                      \
    for (struct profile_call call = (stack)->site; (call).frame < (stack)->depth;                  \
         (call) = profile_caller(profile, stack, call))

struct profile_call profile_caller(const struct profile *profile, const struct profile_stack *stack,
                                   struct profile_call call);

static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return profile->strings.entries.items[id].bytes;
}

static inline const struct profile_function *profile_function(const struct profile *profile,
                                                              uint32_t id)
{
    return profile->functions.entries.items[id - 1].bytes;
}

static inline const struct profile_location *profile_location(const struct profile *profile,
                                                              uint32_t id)
{
    return &profile->locations.items[id - 1];
}

static inline const struct profile_mapping *profile_mapping(const struct profile *profile,
                                                            uint32_t id)
{
    return &profile->mappings.items[id - 1];
}

static inline const struct sample_type *profile_type(const struct profile *profile, size_t type)
{
    return &profile->types.items[type];
}

/* Whether the type's values come from a walk of the heap, and not from samples. */
static inline bool profile_type_is_walked(const struct profile *profile, size_t type)
{
    return profile->run.is_inspection || profile_type(profile, type)->is_of_leaks;
}

/* A process's total without its suppressed samples. */
static inline struct amount profile_unsuppressed(const struct profile_process *process, size_t type)
{
    return process->unsuppressed ? process->unsuppressed[type] : process->totals[type];
}

/* What a budget on each process is held against: that, or the highest such in a merged group. */
static inline struct amount profile_judged(const struct profile_process *process, size_t type)
{
    return process->highest ? process->highest[type].unsuppressed
                            : profile_unsuppressed(process, type);
}

/* How many processes it stands for. */
static inline size_t profile_process_weight(const struct profile_process *process)
{
    return max_u64(process->info.merged_count, 1);
}

/* Adds with saturation. Values can overflow if --alloc names the wrong argument, such as a pointer,
 * as the size. */
static inline int64_t profile_sum(int64_t a, int64_t b)
{
    return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}

static inline void profile_value_add(struct profile_value *sum, struct profile_value part)
{
    sum->value = profile_sum(sum->value, part.value);
    sum->variance += part.variance;
    sum->seen += part.seen;
}
