#include "report/reporter.h"

#include <errno.h>
#include <linux/oom.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "output/summary/incidents.h"
#include "output/summary/summary.h"
#include "report/addresses.h"
#include "report/alarm.h"
#include "report/headroom.h"
#include "report/hints.h"
#include "report/inspection.h"
#include "report/terminal.h"

#define FILES_SHOWN 8
#define MOST_KEPT_FREE (1 << 20)

/* With less room than this for DWARF, an early dump does not even look for debug files. */
#define FRUGAL_BELOW (128 << 10)

/* A namer, and the memory that it may take. Any thread may use it under the lock. */
struct naming {
    pthread_mutex_t lock;
    struct dwarf_allowance allowance;
    struct namer *namer; /* NULL until it is needed */
};

struct outcome {
    const struct destination *destination;
    int result;
    char *saved;
    struct failure why;
};

typedef VEC(struct outcome) outcome_list;

struct reporter {
    struct profile_settings settings;
    struct destination *const *destinations;
    size_t count;
    bool per_process;
    struct naming shared;
    _Atomic uint64_t room;         /* the free memory at the start of the last task */
    _Atomic uint64_t freed_lately; /* an estimate, since reporter_give_back_memory() */
    pthread_mutex_t own_files;     /* held while the files of one process are written */
    size_t merged_files;           /* how many were written for processes that were merged */
    struct outcome merged_failure; /* the latest among those */
};

/* The making of the profiles of one recording. */
struct task {
    struct reporter *reporter;
    const struct recording *recording;
    struct headroom headroom;
    struct naming *naming;
    enum dwarf_use use;
    uint64_t needed; /* that of the allowance, after the last build */
};

struct reporter *reporter_create(struct profile_settings settings,
                                 struct destination *const *destinations, size_t count,
                                 bool per_process)
{
    /* Left to itself, glibc raises both as large blocks are freed. The arena of each of our threads
     * then keeps the memory of its last profile, and malloc_trim() does not return that. */
    mallopt(M_MMAP_THRESHOLD, MOST_KEPT_FREE);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FREE);
    struct reporter reporter = {settings,
                                destinations,
                                count,
                                per_process,
                                .shared.lock = PTHREAD_MUTEX_INITIALIZER,
                                .own_files = PTHREAD_MUTEX_INITIALIZER};
    return xcopy(&reporter, sizeof reporter);
}

void reporter_destroy(struct reporter *reporter)
{
    namer_destroy(reporter->shared.namer);
    free(reporter);
}

/* ---- Memory */

/* malloc_trim() takes the lock of the tracing thread's arena too, so it is kept for when it
 * matters. */
void reporter_give_back_memory(struct reporter *reporter)
{
    if (atomic_exchange(&reporter->freed_lately, 0) > reporter->room / 32)
        malloc_trim(0);
}

static struct task start_task(struct reporter *reporter, const struct recording *recording,
                              enum dwarf_use use)
{
    struct task task = {reporter, recording, headroom_measure(recording), &reporter->shared,
                        .use = use};
    reporter->room = task.headroom.room.free;
    reporter->freed_lately += task.headroom.profile_cost;
    return task;
}

static int check_room(const struct task *task, struct failure *why)
{
    if (headroom_fits_profile(&task->headroom))
        return 0;
    return fail(why, ENOMEM, "a profile would take about %s of memory, and only %s is left",
                units_size((double)task->headroom.profile_cost).text,
                units_size((double)task->headroom.room.free).text);
}

/* ---- Building */

/* Locks the task's namer. One that has left out a file which now fits is replaced. */
static struct namer *take_namer(const struct task *task)
{
    struct naming *naming = task->naming;
    pthread_mutex_lock(&naming->lock);
    uint64_t limit = headroom_for_dwarf(&task->headroom, task->use);
    if (naming->allowance.needed && naming->allowance.needed <= limit) {
        namer_destroy(naming->namer);
        naming->namer = NULL;
        naming->allowance.needed = 0;
    }
    naming->allowance.limit = limit;
    if (!naming->namer)
        naming->namer = task->use == DWARF_URGENT && limit < FRUGAL_BELOW
                            ? namer_create_frugal()
                            : namer_create_within(&naming->allowance);
    return naming->namer;
}

/* Unlocks it, and tells in the profile what it has left out. `profile` may be NULL. */
static struct profile *return_namer(struct task *task, struct profile *profile)
{
    static const char WARNING[] =
        "memory was short, so some debug information was not read: lines and names may be missing";
    struct dwarf_allowance *allowance = &task->naming->allowance;
    task->reporter->freed_lately += allowance->most_spent;
    allowance->most_spent = 0;
    task->needed = allowance->needed;
    bool was_frugal = task->use == DWARF_URGENT && allowance->limit < FRUGAL_BELOW;
    pthread_mutex_unlock(&task->naming->lock);
    if (profile && (task->needed || was_frugal)) {
        warnings_add(&profile->run.warnings, "%s", WARNING);
        profile_add_comment(profile, "warning: %s", WARNING);
    }
    return profile;
}

/* For the outputs. Even a pprof file has the hints, for a later `report` of it. */
static struct profile *build(struct task *task, int process)
{
    struct namer *namer = take_namer(task);
    struct profile *profile = return_namer(
        task, builder_build(&task->reporter->settings, namer, task->recording, process));
    hints_find(profile);
    return profile;
}

int reporter_build(struct reporter *reporter, const struct recording *recording,
                   const struct recording *base, struct profile **profile, struct failure *why)
{
    struct task task = start_task(reporter, recording, DWARF_MEANWHILE);
    int result = check_room(&task, why);
    if (result < 0)
        return result;
    const struct profile_settings *settings = &reporter->settings;
    struct namer *namer = take_namer(&task);
    *profile = return_namer(&task, base ? builder_build_difference(settings, namer, recording, base)
                                        : builder_build(settings, namer, recording, ALL_PROCESSES));
    return 0;
}

struct profile *reporter_build_figures(struct reporter *reporter, const struct recording *recording)
{
    struct task task = start_task(reporter, recording, DWARF_MEANWHILE);
    if (!headroom_fits_profile(&task.headroom))
        return NULL;
    struct profile *profile = return_namer(
        &task, builder_build_figures(&reporter->settings, take_namer(&task), recording));
    if (!task.needed || !suppressions_count(reporter->settings.suppressions))
        return profile;
    profile_destroy(profile);
    return NULL;
}

struct profile *reporter_name_addresses(struct reporter *reporter,
                                        const struct recording *recording,
                                        const uint64_t *addresses, size_t count)
{
    struct task task = start_task(reporter, recording, DWARF_MEANWHILE);
    return return_namer(&task, addresses_name(take_namer(&task), recording, addresses, count));
}

/* ---- Writing */

static void write_all(const struct reporter *reporter, const struct profile *profile,
                      struct pattern_values values, bool is_last, outcome_list *outcomes)
{
    for (size_t i = 0; i < reporter->count; i++) {
        struct outcome *outcome = VEC_PUSH(outcomes, {.destination = reporter->destinations[i]});
        outcome->result = destination_write(outcome->destination, profile, &values, is_last,
                                            &outcome->saved, &outcome->why);
    }
}

/* A slow writer's older recording must not replace the last files of a process that was merged. */
static void write_process(struct task *task, size_t index, uint64_t time, bool is_last,
                          outcome_list *outcomes)
{
    const struct recorded_process *process = &task->recording->processes.items[index];
    const struct process_info *info = &process->info;
    if (process->serial && !process->snapshot->sampling.samples && !info->crashed_thread)
        return;
    struct profile *profile = build(task, (int)index);
    pthread_mutex_lock(&task->reporter->own_files);
    if (!process->handle->has_last_files)
        write_all(task->reporter, profile,
                  (struct pattern_values){info->pid, info->name, time, process->handle->pid_use},
                  is_last, outcomes);
    process->handle->has_last_files |= is_last;
    pthread_mutex_unlock(&task->reporter->own_files);
    profile_destroy(profile);
}

/* `profile` is that of all the processes, and `time` is for the files' names. */
static outcome_list write_outputs(struct task *task, const struct profile *profile, uint64_t time,
                                  bool is_last)
{
    const struct process_info *target = &profile->processes.items[0].info;
    outcome_list outcomes = {0};
    if (task->reporter->per_process)
        for (size_t i = 0; i < task->recording->processes.count; i++)
            write_process(task, i, time, is_last, &outcomes);
    else
        write_all(task->reporter, profile,
                  (struct pattern_values){target->pid, target->name, .time = time}, is_last,
                  &outcomes);
    return outcomes;
}

static void outcomes_release(outcome_list *outcomes)
{
    VEC_EACH (outcome, outcomes)
        free(outcome->saved);
    VEC_FREE(outcomes);
}

void reporter_write_merged_processes(struct reporter *reporter, const struct recording *recording)
{
    if (!reporter->per_process)
        return;
    struct task task = start_task(reporter, recording, DWARF_MEANWHILE);
    outcome_list outcomes = {0};
    for (size_t i = 0; i < recording->processes.count; i++) {
        if (recording->processes.items[i].handle->group)
            write_process(&task, i, clock_read(CLOCK_REALTIME), true, &outcomes);
    }
    VEC_EACH (outcome, &outcomes) {
        reporter->merged_files += outcome->saved != NULL;
        if (outcome->result == 0)
            continue;
        if (reporter->merged_failure.result < 0)
            log_failure(&reporter->merged_failure.why);
        reporter->merged_failure = (struct outcome){.result = outcome->result, .why = outcome->why};
    }
    outcomes_release(&outcomes);
}

static bool has_file(const struct reporter *reporter)
{
    for (size_t i = 0; i < reporter->count; i++) {
        if (!destination_is_stream(reporter->destinations[i]))
            return true;
    }
    return false;
}

static bool has_stdout(const struct reporter *reporter)
{
    for (size_t i = 0; i < reporter->count; i++) {
        if (destination_is_stdout(reporter->destinations[i]))
            return true;
    }
    return false;
}

/* `unlisted` files were written besides. */
static void print_files(const outcome_list *outcomes, size_t unlisted)
{
    size_t saved = 0;
    VEC_EACH (outcome, outcomes) {
        if (outcome->saved && saved++ < FILES_SHOWN)
            terminal_print_file(outcome->saved, destination_is_pprof(outcome->destination) &&
                                                    (saved == 1 || outcomes->count <= FILES_SHOWN));
    }
    unlisted += minus_u64(saved, FILES_SHOWN);
    if (unlisted)
        log_line(LOG_NORMAL, "Wrote %zu more files.", unlisted);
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

/* Releases the profile and the outcomes, and gives the result of reporter_publish(). */
static int conclude(struct profile *profile, outcome_list *outcomes, struct failure *why)
{
    int result = print_failures(outcomes, why);
    outcomes_release(outcomes);
    if (result == 0)
        result = profile_count_exceeded(profile);
    profile_destroy(profile);
    return result;
}

/* The task's namer reads only as much DWARF as is quick and safe. If it had to leave some out that
 * `fuller` allows, the files are first written without that, since we may not live to read it. */
static struct profile *build_in_two_steps(struct task *task, enum dwarf_use fuller, uint64_t time)
{
    struct profile *profile = build(task, ALL_PROCESSES);
    if (!task->needed || task->needed > headroom_for_dwarf(&task->headroom, fuller))
        return profile;
    outcome_list outcomes = write_outputs(task, profile, time, false);
    outcomes_release(&outcomes); /* the second writing reports any failure */
    profile_destroy(profile);
    *task = start_task(task->reporter, task->recording, fuller);
    return build(task, ALL_PROCESSES);
}

static int publish(struct task *task, enum trigger trigger, struct failure *why)
{
    uint64_t time = clock_read(CLOCK_REALTIME);
    struct profile *profile = trigger == TRIGGER_ALARM
                                  ? build_in_two_steps(task, DWARF_MEANWHILE, time)
                              : trigger == TRIGGER_END ? build_in_two_steps(task, DWARF_LAST, time)
                                                       : build(task, ALL_PROCESSES);
    outcome_list outcomes = write_outputs(task, profile, time, trigger == TRIGGER_END);
    if (trigger == TRIGGER_END) {
        if (task->reporter->merged_failure.result < 0)
            VEC_PUSH(&outcomes, task->reporter->merged_failure);
        terminal_print(summary_add_all, profile);
    }
    if (trigger == TRIGGER_REQUEST && !has_file(task->reporter))
        log_warning(
            "only the last profile goes to stdout, a pipe or a device; give -o a file name");
    if (trigger != TRIGGER_INTERVAL)
        print_files(&outcomes, trigger == TRIGGER_END ? task->reporter->merged_files : 0);
    if (trigger == TRIGGER_END)
        terminal_print(summary_add_culprits, profile);
    return conclude(profile, &outcomes, why);
}

static int publish_if_room(struct task *task, enum trigger trigger, struct failure *why)
{
    int result = check_room(task, why);
    return result < 0 ? failure_wrap(why, result, "the outputs were not written this time")
                      : publish(task, trigger, why);
}

static void print_largest_stacks(struct task *task, const char *reason)
{
    alarm_print(reason, task->recording, take_namer(task));
    return_namer(task, NULL);
}

/* It starts with a namer of its own, so that it does not wait for a scrape. */
static int publish_alarm(struct reporter *reporter, const struct recording *recording,
                         struct failure *why)
{
    struct naming own = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct task task = start_task(reporter, recording, DWARF_URGENT);
    task.naming = &own;
    print_largest_stacks(&task, recording->run.end_reason);
    int result = publish_if_room(&task, TRIGGER_ALARM, why);
    namer_destroy(own.namer);
    return result;
}

/* There is no later chance, so a profile that may not fit is tried all the same. No process is
 * traced any more, so it is we who should die if memory runs out, unless a process that still runs
 * would die with us. */
static int publish_last(struct reporter *reporter, const struct recording *recording,
                        struct failure *why)
{
    struct task task = start_task(reporter, recording, DWARF_BRIEF);
    if (check_room(&task, why) == 0)
        return publish(&task, TRIGGER_END, why);
    print_largest_stacks(&task, why->cause);
    if (task.headroom.any_runs && task.headroom.room.dies_together)
        return remedy(
            why, failure_wrap(why, -ENOMEM, "the profile was not written"),
            "An OOM kill would have ended the process too (memory.oom.group). Run the profiler "
            "in a cgroup of its own, or give a larger --rate.");
    int score = memory_set_oom_score(OOM_SCORE_ADJ_MAX);
    int result = publish(&task, TRIGGER_END, why);
    memory_set_oom_score(score);
    return result;
}

/* For the commands whose report goes to stdout, unless an output does. */
static outcome_list write_and_print(struct task *task, const struct profile *profile)
{
    outcome_list outcomes = write_outputs(task, profile, clock_read(CLOCK_REALTIME), true);
    struct outcome *printed = VEC_PUSH(&outcomes, {0});
    printed->result = inspection_print(profile, !has_stdout(task->reporter), &printed->why);
    print_files(&outcomes, 0);
    return outcomes;
}

/* An inspection's profile is small and has its names, so it needs neither headroom nor DWARF. A
 * thread dump needs the DWARF. */
static int publish_inspection(struct reporter *reporter, const struct recording *recording,
                              struct failure *why)
{
    struct task task = {reporter, recording, .naming = &reporter->shared, .use = DWARF_BRIEF};
    if (recording->run.is_thread_dump)
        task = start_task(reporter, recording, DWARF_LAST);
    struct profile *profile = build(&task, ALL_PROCESSES);
    outcome_list outcomes = write_and_print(&task, profile);
    return conclude(profile, &outcomes, why);
}

int reporter_publish_saved(struct reporter *reporter, const struct profile *profile,
                           struct failure *why)
{
    struct task task = {.reporter = reporter};
    outcome_list outcomes = write_and_print(&task, profile);
    int result = print_failures(&outcomes, why);
    outcomes_release(&outcomes);
    return result;
}

int reporter_publish(struct reporter *reporter, const struct recording *recording,
                     enum trigger trigger, struct failure *why)
{
    if (recording->run.is_inspection || recording->run.is_thread_dump)
        return publish_inspection(reporter, recording, why);
    if (trigger == TRIGGER_ALARM)
        return publish_alarm(reporter, recording, why);
    if (trigger != TRIGGER_END) {
        struct task task = start_task(reporter, recording, DWARF_MEANWHILE);
        return publish_if_room(&task, trigger, why);
    }
    int result = publish_last(reporter, recording, why);
    reporter_give_back_memory(reporter); /* a command may run on for long */
    return result;
}
