#include "inspect/account.h"

#include <stdio.h>

#include "gate/layout.h"
#include "procfs/process.h"

bool account_is_our_mapping(const struct mapping *mapping)
{
    return strcmp(mapping->path, "/memfd:" GATE_NAME) == 0;
}

static struct memory_account unknown_account(const char *note)
{
    const int64_t unknown = UNKNOWN_FIGURE;
    struct memory_account account = {.was_made = true};
    account.rss = account.malloc_in_use = account.malloc_free = account.thread_stacks = unknown;
    account.other_anonymous = account.files = account.shared = account.malloc_allocated = unknown;
    account.swap = account.huge_pages = account.trimmable = unknown;
    account.blocks = account.arenas = account.threads = unknown;
    snprintf(account.note, sizeof account.note, "%s", note);
    return account;
}

struct memory_account account_of_kernel(struct status status, uint64_t our_bytes, const char *note)
{
    if (!status.has_memory)
        return (struct memory_account){0};
    struct memory_account account = unknown_account(note);
    account.other_anonymous = (int64_t)status.rss_anonymous;
    account.files = (int64_t)status.rss_file;
    account.shared = (int64_t)minus_u64(status.rss_shared, our_bytes);
    account.rss = account.other_anonymous + account.files + account.shared;
    account.swap = (int64_t)status.swap;
    account.threads = (int64_t)status.threads;
    return account;
}

static uint64_t count_our_bytes(const struct reader *reader)
{
    uint64_t bytes = 0;
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (account_is_our_mapping(mapping))
            bytes += range_list_overlap(&reader->pages.resident, mapping->range);
    }
    return bytes;
}

/* A stack that the program took from malloc counts as malloc's. */
static range_list list_stacks(const struct subject *subject, const struct heap_reading *heap)
{
    range_list stacks = {0};
    VEC_EACH (thread, &subject->threads) {
        struct range top = {min_u64(thread->tls.start, thread->control.start),
                            max_u64(thread->tls.end, thread->control.end)};
        struct range stack = thread->stack;
        range_list_add(&stacks,
                       (struct range){stack.start, stack.end == top.start ? top.end : stack.end});
    }
    range_list_sort(&stacks);
    range_list_subtract(&stacks, &heap->map.areas);
    return stacks;
}

/* The kernel's total and our parts are read at different moments, and the parts must add up. */
static int64_t take_anonymous(struct memory_account *account, uint64_t bytes)
{
    int64_t part = (int64_t)min_u64(bytes, (uint64_t)account->other_anonymous);
    account->other_anonymous -= part;
    return part;
}

static void add_resident_parts(struct memory_account *account, const struct subject *subject,
                               const struct heap_reading *heap)
{
    const struct page_sets *pages = &subject->reader->pages;
    range_list stacks = list_stacks(subject, heap);
    account->thread_stacks =
        take_anonymous(account, range_list_count_common(&pages->anonymous, &stacks));
    VEC_FREE(&stacks);
    account->huge_pages = (int64_t)pagemap_count_huge_bytes(pages, subject->reader->tid);
    if (!heap->allocator)
        return;
    uint64_t all = range_list_count_common(&pages->resident, &heap->map.areas);
    account->malloc_in_use = take_anonymous(account, heap->map.resident_in_use);
    account->malloc_free = take_anonymous(account, minus_u64(all, heap->map.resident_in_use));
    if (heap->allocator == HEAP_GLIBC)
        account->trimmable = (int64_t)min_u64(heap->map.trimmable, (uint64_t)account->malloc_free);
}

struct memory_account account_of_heap(const struct subject *subject,
                                      const struct heap_reading *heap)
{
    const struct reader *reader = subject->reader;
    struct memory_account account =
        reader->tid ? account_of_kernel(subject->status, count_our_bytes(reader), heap->note)
                    : unknown_account(heap->note);
    if (!account.was_made || (reader->tid && reader->is_gone))
        return (struct memory_account){0};
    if (reader->tid)
        add_resident_parts(&account, subject, heap);
    if (heap->allocator) {
        account.allocator = heap->allocator;
        account.malloc_allocated = (int64_t)min_u64(heap->map.allocated, INT64_MAX);
        account.blocks = (int64_t)heap->map.blocks;
        account.arenas = (int64_t)heap->map.arenas;
        account.is_partial = heap->is_partial;
    }
    return account;
}

/* The threads that glibc does not list are known by their stack pointers, while they sleep. */
static void add_other_threads(struct subject *subject, thread_state_list *states)
{
    struct status status = subject->status;
    uint64_t live = 0;
    VEC_EACH (thread, &subject->threads)
        live += thread->is_live;
    id_list tids = {0};
    if (live < status.threads && procfs_threads(status.pid, &tids) == 0) {
        for (size_t i = 0; i < tids.count && progress_advance(subject->progress, 0); i++)
            VEC_PUSH(states, thread_state_read(tids.items[i]));
        thread_blocks_find(subject->reader, &subject->module_data, states, &subject->threads);
    }
    VEC_FREE(&tids);
}

static void fill_layout(struct heap_layout *layout, const struct subject *subject,
                        const struct heap_reading *heap)
{
    layout->has_stacks = !subject->reader->is_gone;
    layout->stacks = list_stacks(subject, heap);
    layout->ended_at = clock_now();
    /* A process that runs on may tear a little of the walk. */
    layout->has_heap = heap->allocator && heap->map.unread <= heap->map.allocated / 20;
    layout->unread = heap->map.unread;
    if (!layout->has_heap)
        return;
    range_list_unite(&layout->areas, &heap->map.areas);
    range_list_unite(&layout->bookkeeping, &heap->map.bookkeeping);
    layout->free_bytes =
        minus_u64(range_list_count_common(&subject->reader->pages.resident, &heap->map.areas),
                  heap->map.resident_in_use + heap->map.unread);
}

struct memory_account account_read(struct reader *reader, const char *allocator,
                                   struct heap_layout *layout, struct progress *progress)
{
    struct subject subject = {reader, .progress = progress};
    thread_state_list states = {0};
    struct heap_reading heap;
    subject_refresh(&subject, NULL);
    if (reader->tid)
        add_other_threads(&subject, &states);
    heap_reading_take(&heap, &subject, allocator, layout ? heap_layout_add_block : NULL, layout);
    if (layout)
        fill_layout(layout, &subject, &heap);
    struct memory_account account = account_of_heap(&subject, &heap);
    heap_reading_release(&heap);
    subject_release(&subject);
    thread_states_release(&states);
    return account;
}
