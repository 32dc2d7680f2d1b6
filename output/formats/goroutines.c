#include "output/formats/goroutines.h"

#include <inttypes.h>

#include "output/describe.h"
#include "output/formats/legacy_stack.h"
#include "output/thread_dump.h"
#include "output/thread_groups.h"

/* Frees the text. */
static void put_as_comments(struct buffer *out, struct buffer *text)
{
    for (size_t at = 0; at < text->count; at++) {
        if (at == 0 || text->items[at - 1] == '\n')
            buffer_printf(out, "# ");
        buffer_append(out, &text->items[at], 1);
    }
    VEC_FREE(text);
}

static void put_count(struct buffer *out, const struct profile *profile, int64_t count,
                      const struct profile_stack *stack)
{
    buffer_printf(out, "%" PRId64 " @", count);
    legacy_stack_put_addresses(out, profile, stack);
}

static void put_groups(struct buffer *out, const struct profile *profile,
                       const struct profile_process *process)
{
    struct buffer text = {0};
    if (profile->processes.count > 1)
        buffer_printf(&text, "process %d (%s)\n", process->info.pid, process->info.name);
    thread_dump_put_deadlocks(&text, process);
    put_as_comments(out, &text);
    thread_lists groups = thread_groups_find(process, 0);
    VEC_EACH (group, &groups) {
        put_count(out, profile, (int64_t)group->count, &group->items[0]->stack);
        thread_dump_put_members(&text, process, group);
        put_as_comments(out, &text);
        legacy_stack_put_calls(out, profile, &group->items[0]->stack);
    }
    thread_lists_release(&groups);
}

/* A profile of the threads' creators has samples, but no threads. */
int goroutine_counts_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    buffer_printf(out, "%s profile: total %.0f\n", profile_type(profile, 0)->name,
                  profile->totals[0].value);
    VEC_EACH (process, &profile->processes) {
        if (process->threads.count)
            put_groups(out, profile, process);
    }
    VEC_EACH (sample, &profile->samples) {
        const struct profile_process *process = &profile->processes.items[sample->process];
        if (process->threads.count)
            continue;
        put_count(out, profile, sample->values[0].value, &sample->stack);
        if (profile->processes.count > 1)
            buffer_printf(out, "# process %d (%s)\n", process->info.pid, process->info.name);
        legacy_stack_put_calls(out, profile, &sample->stack);
    }
    VEC_EACH (comment, &profile->comments)
        buffer_printf(out, "# %s\n", profile_string(profile, *comment));
    return 0;
}

/* A call with no source line is placed in its module. */
static void put_traceback(struct buffer *out, const struct profile *profile,
                          const struct profile_stack *stack)
{
    STACK_EACH_CALL (call, profile, stack) {
        const struct profile_location *location =
            profile_location(profile, stack->locations[call.frame]);
        struct profile_line line =
            location->line_count ? location->lines[call.line] : (struct profile_line){0};
        string_id file = line.function ? profile_function(profile, line.function)->file : 0;
        if (!file && location->mapping)
            file = profile_mapping(profile, location->mapping)->file;
        char *function = describe_function(profile, stack, call);
        buffer_printf(out, "%s(...)\n\t%s:%" PRIu32 "\n", function,
                      file ? profile_string(profile, file) : "?", line.line);
        free(function);
    }
}

static void put_goroutine(struct buffer *out, const struct profile *profile,
                          const struct profile_process *process,
                          const struct profile_thread *thread)
{
    char *state = describe_thread_state(process, &thread->info);
    buffer_printf(out, "goroutine %d [%s, thread %s", thread->info.tid, state, thread->info.name);
    if (profile->processes.count > 1)
        buffer_printf(out, ", process %d", process->info.pid);
    buffer_printf(out, "]:\n");
    put_traceback(out, profile, &thread->stack);
    buffer_printf(out, "\n");
    free(state);
}

int goroutine_stacks_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    VEC_EACH (process, &profile->processes) {
        if (thread_dump_put_deadlocks(out, process))
            buffer_printf(out, "\n");
    }
    VEC_EACH (process, &profile->processes) {
        thread_lists groups = thread_groups_find(process, 0);
        VEC_EACH (group, &groups) {
            VEC_EACH (thread, group)
                put_goroutine(out, profile, process, *thread);
        }
        thread_lists_release(&groups);
    }
    VEC_EACH (warning, &profile->run.warnings)
        buffer_printf(out, "warning: %s\n", *warning);
    return 0;
}
