#include "session/heaps/scraped_heaps.h"

#include "procfs/process.h"
#include "session/heaps/accounts.h"
#include "target/process_reader.h"

/* For all the processes together. Other requests wait meanwhile. */
#define SCRAPE_TIMEOUT (2 * SECOND)

void scraped_heaps_list(struct scraped_heaps *heaps, const struct process_table *processes)
{
    heaps->running.count = 0;
    for (size_t i = 0; i < process_table_count(processes); i++) {
        const struct process *process = process_table_at(processes, i);
        if (!process->closed_at)
            VEC_PUSH(&heaps->running, {i, process->allocator});
    }
}

static bool may_go_on(void *context, const char *stage, double fraction)
{
    (void)stage, (void)fraction;
    return !((struct scraped_heaps *)context)->is_cancelled;
}

void scraped_heaps_walk(void *context, struct recording *recording)
{
    struct scraped_heaps *heaps = context;
    struct progress progress = {clock_now() + SCRAPE_TIMEOUT, may_go_on, .context = heaps};
    VEC_EACH (heap, &heaps->running) {
        struct process_info *info = &recording->processes.items[heap->index].info;
        struct reader *reader = NULL;
        if (accounts_may_walk(&info->memory, info->pid, &progress) &&
            process_reader_open(info->pid, procfs_live_thread(info->pid), &reader) == 0)
            accounts_walk(&info->memory, info->pid, reader, heap->allocator, NULL, &progress);
        reader_destroy(reader);
    }
}
