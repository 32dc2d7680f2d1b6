#include "output/incidents.h"

#include <inttypes.h>
#include <signal.h>

#include "output/describe.h"
#include "output/own_code.h"

#define BRIEF_FRAMES 24
#define WAITERS_NAMED 4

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
    if (is_crash_signal(signal) || process->has_fault_address)
        return INCIDENT_CRASH;
    return signal > 0 && signal != SIGPIPE ? INCIDENT_KILL : INCIDENT_NONE;
}

const char *incident_name(enum incident incident)
{
    static const char *const NAMES[] = {"none", "crash", "kill", "timeout"};
    return NAMES[incident];
}

static const struct profile_thread *first_deadlocked(const struct profile_process *process)
{
    VEC_EACH (thread, &process->threads) {
        if (thread->info.is_deadlocked)
            return thread;
    }
    return NULL;
}

bool incident_is_failure(const struct profile *profile, const struct profile_process *process)
{
    enum incident incident = incident_of(&process->info);
    if (incident != INCIDENT_KILL)
        return incident != INCIDENT_NONE;
    struct process_ending target = profile->processes.items[0].info.ending;
    return first_deadlocked(process) || process->info.ending.by_oom_killer || target.by_timeout ||
           (target.known && process_ending_exit_status(target) != 0);
}

static struct incident_place place_in(const struct profile *profile,
                                      const struct profile_stack *stack, uint32_t first)
{
    return (struct incident_place){stack, own_code_find(profile, stack, first)};
}

/* A main thread often only waits for the one that is stuck. */
static const struct profile_thread *most_telling(const struct profile_process *process)
{
    const struct profile_thread *thread = first_deadlocked(process);
    VEC_EACH (other, &process->threads) {
        if (!thread && other->info.awaited_mutex)
            thread = other;
    }
    return thread ? thread : process->threads.items;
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
    size_t count = 0;
    VEC_EACH (thread, &process->threads) {
        if (thread->info.is_deadlocked && count++ < WAITERS_NAMED)
            put_place(out, profile, count == 1 ? ", deadlocked in " : " and in ",
                      place_in(profile, &thread->stack, 0));
    }
    if (count > WAITERS_NAMED)
        buffer_printf(out, " and in %zu more threads", count - WAITERS_NAMED);
}

char *incident_summarize(const struct profile *profile, const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    struct incident_place place = incident_place(profile, process);
    struct buffer out = {0};
    buffer_printf(&out, "%s", process_ending_text(info->ending).text);
    if (info->has_fault_address && process_ending_signal(info->ending) < 0)
        buffer_printf(&out, " after a fault");
    if (incident_of(info) != INCIDENT_CRASH && first_deadlocked(process))
        put_deadlock(&out, profile, process);
    else if (place.stack)
        put_place(&out, profile, ", in ", place);
    if (info->crash.abort_message[0])
        buffer_printf(&out, ": %s", info->crash.abort_message);
    buffer_append(&out, "", 1);
    return (char *)out.items;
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
    } else {
        buffer_printf(out, process->threads.count ? ".\n" : ". Its stacks could not be read.\n");
    }
}
