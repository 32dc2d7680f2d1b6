#include "report/report.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "report/alarm.h"
#include "report/convert.h"
#include "report/summary.h"
#include "report/triage.h"

#define FILES_SHOWN 8

struct reporter {
    struct destination *const *destinations;
    size_t count;
    bool per_process;
    pthread_mutex_t lock; /* for the namer */
    struct namer *namer;
};

struct outcome {
    const struct destination *destination;
    int result;
    char *saved;
    struct failure why;
};

typedef VEC(struct outcome) outcome_list;

struct reporter *reporter_create(struct destination *const *destinations, size_t count,
                                 bool per_process)
{
    struct reporter reporter = {destinations, count, per_process, PTHREAD_MUTEX_INITIALIZER,
                                namer_create()};
    return xcopy(&reporter, sizeof reporter);
}

void reporter_destroy(struct reporter *reporter)
{
    namer_destroy(reporter->namer);
    free(reporter);
}

struct profile *report_profile(struct reporter *reporter, const struct run *run)
{
    pthread_mutex_lock(&reporter->lock);
    namer_refresh(reporter->namer);
    struct profile *profile = convert_run(run, reporter->namer);
    pthread_mutex_unlock(&reporter->lock);
    return profile;
}

struct profile *report_addresses(struct reporter *reporter, const struct run *run,
                                 const uint64_t *addresses, size_t count)
{
    pthread_mutex_lock(&reporter->lock);
    struct profile *profile = convert_addresses(run, reporter->namer, addresses, count);
    pthread_mutex_unlock(&reporter->lock);
    return profile;
}

static void write_all(const struct reporter *reporter, const struct profile *profile,
                      struct pattern_values values, enum occasion occasion, outcome_list *outcomes)
{
    for (size_t i = 0; i < reporter->count; i++) {
        struct outcome *outcome = VEC_PUSH(outcomes, {.destination = reporter->destinations[i]});
        outcome->result =
            destination_write(outcome->destination, profile, &values, occasion == OCCASION_END,
                              &outcome->saved, &outcome->why);
    }
}

static void write_each_process(struct reporter *reporter, const struct run *run,
                               struct pattern_values values, enum occasion occasion,
                               outcome_list *outcomes)
{
    struct map uses = MAP_OF(unsigned); /* of each pid */
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct process_record *process = &run->processes.items[i];
        values = (struct pattern_values){process->pid, process->name, values.time,
                                         ++*(unsigned *)map_insert(&uses, (uint64_t)process->pid)};
        if (i > 0 && !process->snapshot->samples && !process->crash.thread)
            continue;
        struct run part = run_of_process(run, i);
        struct profile *profile = report_profile(reporter, &part);
        write_all(reporter, profile, values, occasion, outcomes);
        profile_destroy(profile);
        snapshot_destroy(part.snapshot);
    }
    map_clear(&uses);
}

static bool has_file(const struct reporter *reporter)
{
    for (size_t i = 0; i < reporter->count; i++) {
        if (!destination_is_stream(reporter->destinations[i]))
            return true;
    }
    return false;
}

static void tell_files(const outcome_list *outcomes)
{
    size_t saved = 0;
    VEC_EACH (outcome, outcomes) {
        if (outcome->saved && saved++ < FILES_SHOWN)
            summary_print_file(outcome->saved, destination_is_pprof(outcome->destination) &&
                                                   (saved == 1 || outcomes->count <= FILES_SHOWN));
    }
    if (saved > FILES_SHOWN)
        log_line(LOG_NORMAL, "Wrote %zu more files.", saved - FILES_SHOWN);
}

/* The caller shows the last failure, so any before it are shown here. */
static int tell_failures(const outcome_list *outcomes, struct failure *why)
{
    int result = 0;
    VEC_EACH (outcome, outcomes) {
        if (outcome->result == 0)
            continue;
        if (result < 0)
            log_failure(why);
        result = outcome->result;
        *why = outcome->why;
    }
    return result;
}

int report_publish(struct reporter *reporter, const struct run *run, enum occasion occasion,
                   struct failure *why)
{
    if (occasion == OCCASION_ALARM) {
        pthread_mutex_lock(&reporter->lock);
        alarm_print(run, reporter->namer);
        pthread_mutex_unlock(&reporter->lock);
    }
    /* The files come before the summary, since a stderr that nobody reads could block for ever. */
    struct profile *profile = report_profile(reporter, run);
    const struct process_record *target = &run->processes.items[0];
    struct pattern_values values = {target->pid, target->name, .time = clock_read(CLOCK_REALTIME)};
    outcome_list outcomes = {0};
    if (reporter->per_process)
        write_each_process(reporter, run, values, occasion, &outcomes);
    else
        write_all(reporter, profile, values, occasion, &outcomes);

    int exceeded = 0;
    if (occasion == OCCASION_END) {
        summary_print(profile, run);
        exceeded = triage_print(profile, run);
    }
    if (occasion == OCCASION_REQUEST && !has_file(reporter))
        log_warning(
            "only the last profile goes to stdout, a pipe or a device; give -o a file name");
    if (occasion != OCCASION_INTERVAL)
        tell_files(&outcomes);
    int result = tell_failures(&outcomes, why);
    VEC_EACH (outcome, &outcomes)
        free(outcome->saved);
    VEC_FREE(&outcomes);
    profile_destroy(profile);
    return result < 0 ? result : exceeded;
}
