#include "report/thread_profile.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "output/printable.h"
#include "report/comments.h"
#include "report/locations.h"

static const struct sample_type GOROUTINE = {
    "goroutine", UNIT_COUNT, "threads", SAMPLE_LIVE, .in_pprof = true,
};
static const struct sample_type THREADCREATE = {
    "threadcreate", UNIT_COUNT, "threads", SAMPLE_CUMULATIVE, .in_pprof = true,
};

struct recording *thread_dump_create(void)
{
    struct recording *recording = xzalloc(1, sizeof *recording);
    recording->run = (struct run_info){
        .breakpoints = "none",
        .is_thread_dump = true,
        .started = clock_read(CLOCK_REALTIME),
        .end_reason = "the threads were read",
    };
    return recording;
}

static struct amount exactly(double count)
{
    return (struct amount){.value = count, .low = count, .high = count, .floor = count};
}

static struct profile_stack copy_of(struct profile_stack stack)
{
    stack.locations = xcopy(stack.locations, stack.depth * sizeof *stack.locations);
    return stack;
}

/* Adds threads to the newest process. `keys` numbers the samples. It takes the stack over. */
static void count_threads(struct profile *profile, struct intern *keys, struct profile_stack stack,
                          const char *name, uint64_t count)
{
    uint32_t process = (uint32_t)profile->processes.count - 1;
    string_id label = profile_add_string(profile, name);
    struct buffer key = {0};
    buffer_append(&key, (const uint32_t[]){process, label}, 2 * sizeof(uint32_t));
    buffer_append(&key, stack.locations, stack.depth * sizeof *stack.locations);
    size_t index = intern_add(keys, key.items, key.count);
    VEC_FREE(&key);
    if (index == profile->samples.count)
        VEC_PUSH(&profile->samples, {stack, xzalloc(1, sizeof(struct profile_value)),
                                     .process = process, .thread = label});
    else
        free(stack.locations);
    profile->samples.items[index].values->value += (int64_t)count;
    struct amount *total = profile->processes.items[process].totals;
    *total = exactly(total->value + (double)count);
    *profile->totals = exactly(profile->totals->value + (double)count);
}

static void add_threads(struct profile *profile, struct locations *locations, struct intern *keys,
                        const struct recorded_process *recorded, struct profile_process *process)
{
    VEC_EACH (thread, &recorded->threads) {
        struct profile_stack stack = locations_add_stack(locations, thread->stack);
        struct profile_thread *added = VEC_PUSH(&process->threads, {thread->info, stack});
        count_threads(profile, keys, copy_of(stack), make_printable(added->info.name), 1);
        if (thread->info.tid == recorded->info.crashed_thread && !process->crash_stack.depth)
            process->crash_stack = copy_of(stack);
    }
}

/* Returns how many of the threads are older than the attach. */
static uint64_t add_creators(struct profile *profile, struct locations *locations,
                             struct intern *keys, const struct thread_creators *creators)
{
    count_threads(profile, keys, locations_add_named(locations, "[main thread]"), "", 1);
    if (creators->older)
        count_threads(profile, keys, locations_add_named(locations, "[before the attach]"), "",
                      creators->older);
    VEC_EACH (creator, &creators->stacks)
        count_threads(profile, keys, locations_add_stack(locations, creator->stack), "",
                      creator->threads);
    return creators->older;
}

static void add_comments(struct profile *profile, uint64_t older)
{
    profile_add_comment(profile, "profiler: cmemprof-attach " CMEMPROF_VERSION ", threads of a %s",
                        profile->run.is_of_core ? "core file" : "process");
    comments_add_target(profile);
    if (older)
        profile_add_comment(profile,
                            "note: the creators of threads from before the attach are not known: "
                            "%" PRIu64 " under [before the attach]",
                            older);
    VEC_EACH (warning, &profile->run.warnings)
        profile_add_comment(profile, "warning: %s", *warning);
}

struct profile *thread_profile_build(struct namer *namer, const struct recording *recording)
{
    const struct sample_type *type = recording->lists_creators ? &THREADCREATE : &GOROUTINE;
    struct profile *profile = profile_create();
    struct locations *locations =
        locations_create(profile, namer, recording->processes.items[0].executable);
    profile_set_run(profile, &recording->run);
    VEC_PUSH(&profile->types, *type);
    profile->totals = xzalloc(1, sizeof *profile->totals);
    profile->period = (struct profile_period){profile_add_string(profile, type->name),
                                              profile_add_string(profile, type->unit), 1};
    struct intern keys = {0};
    uint64_t older = 0;
    VEC_EACH (recorded, &recording->processes) {
        struct profile_process *process = profile_add_process(profile, &recorded->info);
        if (recorded->executable)
            process->executable = profile_add_string(profile, recorded->executable->path);
        if (recording->lists_creators)
            older += add_creators(profile, locations, &keys, &recorded->creators);
        else
            add_threads(profile, locations, &keys, recorded, process);
    }
    intern_clear(&keys);
    locations_destroy(locations);
    add_comments(profile, older);
    return profile;
}
