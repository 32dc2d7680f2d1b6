#include "output/incidents.h"

#include <inttypes.h>
#include <signal.h>

#include "output/describe.h"
#include "output/own_code.h"
#include "output/thread_dump.h"

#define BRIEF_FRAMES 24
#define BRIEF_THREAD_LINES 60
#define PLACES_NAMED 4

static bool is_crash_signal(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* A broken pipe is how many programs are meant to end. */
enum incident incident_of(const struct process_info *process)
{
    int signal = process_ending_signal(process->ending);
    if (process->ending.by_timeout)
        return INCIDENT_TIMEOUT;
    bool has_handler_exited = process->crashed_thread && process->ending.known && signal < 0;
    if (is_crash_signal(signal) || process->has_fault_address || has_handler_exited)
        return INCIDENT_CRASH;
    return signal > 0 && signal != SIGPIPE ? INCIDENT_KILL : INCIDENT_NONE;
}

const char *incident_name(enum incident incident)
{
    static const char *const NAMES[] = {"none", "crash", "kill", "timeout"};
    return NAMES[incident];
}

bool incident_has_deadlock(const struct profile_process *process)
{
    thread_list waiters = thread_endless_waiters_find(process);
    free((void *)waiters.items);
    return waiters.count > 0;
}

/* The lower, the more a process's incident says of the cause. After a timeout most of a tree only
 * waits for the process that is stuck, and that one was started last. */
static int rank_of(const struct profile_process *process)
{
    if (incident_of(&process->info) == INCIDENT_CRASH)
        return 0;
    return incident_has_deadlock(process) ? 1 : 2;
}

process_list incidents_list(const struct profile *profile)
{
    process_list list = {0};
    size_t count = profile->processes.count;
    for (int rank = 0; rank <= 2; rank++) {
        for (size_t i = 0; i < count; i++) {
            const struct profile_process *process =
                &profile->processes.items[rank == 2 ? count - 1 - i : i];
            if (incident_of(&process->info) && rank_of(process) == rank)
                VEC_PUSH(&list, process);
        }
    }
    return list;
}

/* In a merged profile, each run's processes follow its command. */
static const struct profile_process *target_of(const struct profile *profile,
                                               const struct profile_process *process)
{
    while (process > profile->processes.items && !process->info.is_command)
        process--;
    return process;
}

bool incident_is_failure(const struct profile *profile, const struct profile_process *process)
{
    enum incident incident = incident_of(&process->info);
    if (incident != INCIDENT_KILL)
        return incident != INCIDENT_NONE;
    struct process_ending target = target_of(profile, process)->info.ending;
    return incident_has_deadlock(process) || process->info.ending.by_oom_killer ||
           target.by_timeout || (target.known && process_ending_exit_status(target) != 0);
}

static struct incident_place place_in(const struct profile *profile,
                                      const struct profile_stack *stack, uint32_t first)
{
    return (struct incident_place){stack, own_code_find(profile, stack, first)};
}

static int weight_of(const struct profile_thread *thread)
{
    return thread->info.state == RUN_STATE_RUNNING ? 2 : thread->info.awaited_mutex != 0;
}

/* A main thread often only waits for the one that is stuck, or that spins. */
static const struct profile_thread *most_telling(const struct profile_process *process)
{
    const struct profile_thread *best = process->threads.items;
    VEC_EACH (thread, &process->threads)
        best = weight_of(thread) > weight_of(best) ? thread : best;
    thread_list waiters = thread_endless_waiters_find(process);
    best = waiters.count ? waiters.items[0] : best;
    free((void *)waiters.items);
    return best;
}

struct incident_place incident_place(const struct profile *profile,
                                     const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    if (info->crashed_thread && (incident_of(info) == INCIDENT_CRASH || !process->threads.count))
        return place_in(profile, &process->crash_stack, info->handler_frames);
    if (!process->threads.count)
        return (struct incident_place){0};
    return place_in(profile, &most_telling(process)->stack, 0);
}

static void put_place(struct buffer *out, const struct profile *profile, const char *words,
                      struct incident_place place)
{
    char *text = describe_call(profile, place.stack, place.call);
    buffer_printf(out, "%s%s", words, text);
    free(text);
}

static void put_deadlock(struct buffer *out, const struct profile *profile,
                         const struct profile_process *process)
{
    struct intern places = {0};
    thread_list waiters = thread_endless_waiters_find(process);
    VEC_EACH (thread, &waiters) {
        const struct profile_stack *stack = &(*thread)->stack;
        char *text = describe_call(profile, stack, own_code_find(profile, stack, 0));
        intern_add(&places, text, strlen(text) + 1);
        free(text);
    }
    size_t count = places.entries.count, named = count > PLACES_NAMED + 1 ? PLACES_NAMED : count;
    for (size_t i = 0; i < named; i++)
        buffer_printf(out, "%s in %s", i ? " and" : "deadlocked",
                      (const char *)places.entries.items[i].bytes);
    if (named < count)
        buffer_printf(out, " and in %zu more places", count - named);
    free((void *)waiters.items);
    intern_clear(&places);
}

char *incident_summarize_deadlock(const struct profile *profile,
                                  const struct profile_process *process)
{
    struct buffer out = {0};
    buffer_printf(&out, "is ");
    put_deadlock(&out, profile, process);
    return buffer_finish(&out);
}

static void put_cause(struct buffer *out, const struct profile *profile,
                      const struct profile_process *process)
{
    const struct crash_details *details = &process->info.crash;
    const char *bug = crash_details_bug(details);
    if (bug || details->abort_message[0])
        buffer_printf(out, ": %s", bug ? bug : details->abort_message);
    if (process->allocating_stack.depth)
        put_place(out, profile, "; the block is from ",
                  place_in(profile, &process->allocating_stack, 0));
    if (process->freeing_stack.depth)
        put_place(out, profile, ", and was freed in ",
                  place_in(profile, &process->freeing_stack, 0));
}

static void put_crash(struct buffer *out, const struct profile *profile,
                      const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    struct incident_place place = incident_place(profile, process);
    if (process_ending_signal(info->ending) < 0)
        buffer_printf(out, " after %s", info->has_fault_address ? "a fault" : "an abort");
    if (place.stack)
        put_place(out, profile, ", in ", place);
    put_cause(out, profile, process);
}

/* Where a process was when a kill or a timeout ended it. */
static void put_hang(struct buffer *out, const struct profile *profile,
                     const struct profile_process *process)
{
    struct incident_place place = incident_place(profile, process);
    const struct profile_thread *thread = process->threads.count ? most_telling(process) : NULL;
    if (place.stack)
        put_place(out, profile, ", in ", place);
    if (thread && thread->info.syscall[0])
        buffer_printf(out, ", waiting in %s", thread->info.syscall);
}

char *incident_summarize(const struct profile *profile, const struct profile_process *process)
{
    struct buffer out = {0};
    buffer_printf(&out, "%s", process_ending_text(process->info.ending).text);
    if (incident_of(&process->info) == INCIDENT_CRASH) {
        put_crash(&out, profile, process);
    } else if (incident_has_deadlock(process)) {
        buffer_printf(&out, ", ");
        put_deadlock(&out, profile, process);
    } else {
        put_hang(&out, profile, process);
    }
    return buffer_finish(&out);
}

static void put_crash_details(struct buffer *out, const struct profile *profile,
                              const struct profile_process *process, size_t frames)
{
    const struct crash_details *details = &process->info.crash;
    if (details->abort_message[0])
        buffer_printf(out, "It aborted with: %s\n", details->abort_message);
    if (crash_details_text(details).text[0])
        buffer_printf(out, "%s\n", crash_details_text(details).text);
    if (process->allocating_stack.depth) {
        buffer_printf(out, "The block was allocated in:\n");
        describe_stack(out, profile, &process->allocating_stack, frames);
    }
    if (process->freeing_stack.depth) {
        buffer_printf(out, "It was freed in:\n");
        describe_stack(out, profile, &process->freeing_stack, frames);
    }
}

/* Cuts what was appended since `start` to BRIEF_THREAD_LINES. */
static void cut_short(struct buffer *out, size_t start)
{
    size_t lines = 0, end = start;
    for (size_t at = start; at < out->count; at++) {
        if (out->items[at] == '\n' && ++lines == BRIEF_THREAD_LINES)
            end = at + 1;
    }
    if (lines <= BRIEF_THREAD_LINES + 1)
        return;
    out->count = end;
    buffer_printf(out, "    and %zu more lines, which the text report has\n",
                  lines - BRIEF_THREAD_LINES);
}

void incident_put(struct buffer *out, const struct profile *profile,
                  const struct profile_process *process, bool is_brief)
{
    const struct process_info *info = &process->info;
    size_t frames = is_brief ? BRIEF_FRAMES : SIZE_MAX;
    char *command = describe_command(info);
    buffer_printf(out, "%s %s", command, process_ending_text(info->ending).text);
    free(command);
    if (info->has_fault_address)
        buffer_printf(out, ", on a fault at address 0x%" PRIx64, info->fault_address);
    if (info->crashed_thread) {
        buffer_printf(out, ". Its thread %d was in:\n", info->crashed_thread);
        describe_stack(out, profile, &process->crash_stack, frames);
        put_crash_details(out, profile, process, frames);
        if (process->threads.count > 1)
            buffer_printf(out, "Its other threads:\n");
    } else {
        buffer_printf(out, process->threads.count ? ". Its threads:\n"
                           : info->merged_count   ? ". Their stacks were not kept.\n"
                                                  : ". Its stacks could not be read.\n");
    }
    size_t start = out->count;
    thread_dump_put(out, profile, process, info->crashed_thread);
    if (is_brief)
        cut_short(out, start);
}
