#include "report/reporter.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "report/addresses.h"
#include "report/alarm.h"
#include "report/summary.h"

#define FILES_SHOWN 8

struct reporter {
    struct profile_settings settings;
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

struct reporter *reporter_create(struct profile_settings settings,
                                 struct destination *const *destinations, size_t count,
                                 bool per_process)
{
    struct reporter reporter = {
        settings, destinations, count, per_process, PTHREAD_MUTEX_INITIALIZER, namer_create()};
    return xcopy(&reporter, sizeof reporter);
}

void reporter_destroy(struct reporter *reporter)
{
    namer_destroy(reporter->namer);
    free(reporter);
}

struct profile *reporter_build(struct reporter *reporter, const struct recording *recording,
                               int process)
{
    pthread_mutex_lock(&reporter->lock);
    namer_refresh(reporter->namer);
    struct profile *profile =
        builder_build(&reporter->settings, reporter->namer, recording, process);
    pthread_mutex_unlock(&reporter->lock);
    return profile;
}

struct profile *reporter_build_difference(struct reporter *reporter,
                                          const struct recording *recording,
                                          const struct recording *base)
{
    pthread_mutex_lock(&reporter->lock);
    namer_refresh(reporter->namer);
    struct profile *profile =
        builder_build_difference(&reporter->settings, reporter->namer, recording, base);
    pthread_mutex_unlock(&reporter->lock);
    return profile;
}

struct profile *reporter_name_addresses(struct reporter *reporter,
                                        const struct recording *recording,
                                        const uint64_t *addresses, size_t count)
{
    pthread_mutex_lock(&reporter->lock);
    struct profile *profile = addresses_name(reporter->namer, recording, addresses, count);
    pthread_mutex_unlock(&reporter->lock);
    return profile;
}

static void write_all(const struct reporter *reporter, const struct profile *profile,
                      struct pattern_values values, enum trigger trigger, outcome_list *outcomes)
{
    for (size_t i = 0; i < reporter->count; i++) {
        struct outcome *outcome = VEC_PUSH(outcomes, {.destination = reporter->destinations[i]});
        outcome->result = destination_write(outcome->destination, profile, &values,
                                            trigger == TRIGGER_END, &outcome->saved, &outcome->why);
    }
}

static void write_each_process(struct reporter *reporter, const struct recording *recording,
                               struct pattern_values values, enum trigger trigger,
                               outcome_list *outcomes)
{
    struct map uses = MAP_OF(unsigned); /* of each pid */
    for (size_t i = 0; i < recording->processes.count; i++) {
        const struct process_info *process = &recording->processes.items[i].info;
        values = (struct pattern_values){process->pid, process->name, values.time,
                                         ++*(unsigned *)map_insert(&uses, (uint64_t)process->pid)};
        if (i > 0 && !recording->processes.items[i].snapshot->sampling.samples &&
            !process->crashed_thread)
            continue;
        struct profile *profile = reporter_build(reporter, recording, (int)i);
        write_all(reporter, profile, values, trigger, outcomes);
        profile_destroy(profile);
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

static void print_files(const outcome_list *outcomes)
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
static int print_failures(const outcome_list *outcomes, struct failure *why)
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

int reporter_publish(struct reporter *reporter, const struct recording *recording,
                     enum trigger trigger, struct failure *why)
{
    if (trigger == TRIGGER_ALARM) {
        pthread_mutex_lock(&reporter->lock);
        alarm_print(recording, reporter->namer);
        pthread_mutex_unlock(&reporter->lock);
    }
    /* The files come before the summary, since a stderr that nobody reads could block for ever. */
    struct profile *profile = reporter_build(reporter, recording, ALL_PROCESSES);
    const struct process_info *target = &profile->processes.items[0].info;
    struct pattern_values values = {target->pid, target->name, .time = clock_read(CLOCK_REALTIME)};
    outcome_list outcomes = {0};
    if (reporter->per_process)
        write_each_process(reporter, recording, values, trigger, &outcomes);
    else
        write_all(reporter, profile, values, trigger, &outcomes);

    if (trigger == TRIGGER_END)
        summary_print(profile);
    if (trigger == TRIGGER_REQUEST && !has_file(reporter))
        log_warning(
            "only the last profile goes to stdout, a pipe or a device; give -o a file name");
    if (trigger != TRIGGER_INTERVAL)
        print_files(&outcomes);
    int result = print_failures(&outcomes, why);
    VEC_EACH (outcome, &outcomes)
        free(outcome->saved);
    VEC_FREE(&outcomes);
    if (result == 0)
        result = budgets_count_exceeded(profile);
    profile_destroy(profile);
    return result;
}
