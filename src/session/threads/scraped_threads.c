#include "session/threads/scraped_threads.h"

#include "base/clock.h"
#include "session/threads/thread_reader.h"

#define HOLD_PATIENCE SECOND
#define POLL_PAUSE (20 * MILLISECOND)

enum stage {
    STAGE_NONE,
    STAGE_HOLDING,
    STAGE_READ,
};

struct scraped_process {
    struct process *process;
    enum stage stage;
    struct thread_reader reader;
    recorded_threads threads;
};

struct scraped_threads {
    const struct process_table *table;
    VEC(struct scraped_process) processes;
    struct map indexes; /* by the address of the process */
    struct warnings warnings;
    uint64_t next_poll, deadline;
};

/* The entry of a tracee that is being profiled and has yet to be read, or NULL. */
static struct scraped_process *find_unread(const struct scraped_threads *scrape,
                                           const struct tracee *tracee)
{
    struct binding binding = process_table_binding(scrape->table, tracee);
    const size_t *index = binding_is_active(binding) && tracee_live_tid(tracee)
                              ? map_find(&scrape->indexes, (uintptr_t)binding.process)
                              : NULL;
    struct scraped_process *found = index ? &scrape->processes.items[*index] : NULL;
    return found && found->stage != STAGE_READ ? found : NULL;
}

/* A hold that has to wait for a vfork child would stop the other threads again and again. */
static void try_to_hold(struct scraped_process *scraped, struct tracee *tracee)
{
    thread_reader_look(&scraped->reader);
    if (scraped->reader.would_delay_hold)
        return;
    scraped->stage = STAGE_HOLDING;
    if (tracee_is_running(tracee))
        tracee_hold(tracee);
}

static const struct stack *unwind(void *probe, const struct unwind_request *request)
{
    return probe_unwind_thread(probe, request);
}

static void read_threads(struct scraped_threads *scrape, struct scraped_process *scraped,
                         const struct tracee *tracee)
{
    struct probe *probe = process_table_binding(scrape->table, tracee).probe;
    scraped->stage = STAGE_READ;
    scraped->reader.space = probe_address_space(probe);
    scraped->reader.context = probe;
    probe_read_mappings(probe, tracee_live_tid(tracee));
    thread_reader_read_all(&scraped->reader, &scraped->threads, &scrape->warnings);
    /* /proc shows a traced thread that job control has stopped as in a ptrace stop. */
    VEC_EACH (thread, &scraped->threads) {
        const struct thread *traced = tracee_find_thread(tracee, thread->info.tid);
        if (traced && thread_is_group_stopped(traced))
            thread->info.state = RUN_STATE_STOPPED;
    }
}

struct scraped_threads *scraped_threads_begin(const struct process_table *processes)
{
    struct scraped_threads scrape = {processes, .indexes = MAP_OF(size_t),
                                     .deadline = clock_now() + HOLD_PATIENCE};
    for (size_t i = 0; i < process_table_count(processes); i++) {
        struct process *process = process_table_at(processes, i);
        if (process->closed_at)
            continue;
        *(size_t *)map_insert(&scrape.indexes, (uintptr_t)process) = scrape.processes.count;
        VEC_PUSH(&scrape.processes, {process, .reader = {process->info.pid, .unwind = unwind}});
    }
    return xcopy(&scrape, sizeof scrape);
}

void scraped_threads_destroy(struct scraped_threads *scrape)
{
    if (!scrape)
        return;
    VEC_EACH (scraped, &scrape->processes) {
        thread_reader_release(&scraped->reader);
        recorded_threads_release(&scraped->threads);
    }
    VEC_FREE(&scrape->processes);
    map_clear(&scrape->indexes);
    warnings_release(&scrape->warnings);
    free(scrape);
}

void scraped_threads_on_held(struct scraped_threads *scrape, struct tracee *tracee)
{
    struct scraped_process *scraped = find_unread(scrape, tracee);
    if (scraped && scraped->stage == STAGE_HOLDING)
        read_threads(scrape, scraped, tracee);
}

uint64_t scraped_threads_poll(struct scraped_threads *scrape)
{
    const struct tracer *tracer = process_table_tracer(scrape->table);
    uint64_t now = clock_now();
    bool may_try = now >= scrape->next_poll, waits = false;
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        struct tracee *tracee = tracer_tracee_at(tracer, i);
        struct scraped_process *scraped = find_unread(scrape, tracee);
        if (scraped && now >= scrape->deadline)
            read_threads(scrape, scraped, tracee);
        else if (scraped && scraped->stage == STAGE_NONE && may_try)
            try_to_hold(scraped, tracee);
        waits |= scraped && scraped->stage != STAGE_READ;
    }
    if (may_try)
        scrape->next_poll = clock_now() + POLL_PAUSE;
    return waits ? scrape->next_poll : 0;
}

void scraped_threads_record(struct scraped_threads *scrape, struct recording *recording)
{
    VEC_EACH (scraped, &scrape->processes) {
        if (!scraped->threads.count)
            continue;
        VEC_PUSH(&recording->processes, process_record_identity(scraped->process))->threads =
            scraped->threads;
        scraped->threads = (recorded_threads){0};
    }
    recording->run.warnings = scrape->warnings;
    scrape->warnings = (struct warnings){0};
}
