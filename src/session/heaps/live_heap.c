#include "session/heaps/live_heap.h"

#include <errno.h>

#include "base/page.h"
#include "procfs/memory_usage.h"
#include "procfs/process.h"

/* Outer frames change slowly, so they can be read while the thread runs. */
#define STACK_COPY_BYTES (256 << 10)

/* The work of one stop. */
struct thread_reading {
    thread_state_list *threads;
    struct reader *reader; /* NULL if no stack is to be copied */
    struct maps maps;      /* read before the stop, to keep that short */
};

/* A stack that is newer than the mappings is copied only to the end of its page. */
static void copy_stack(const struct thread_reading *reading, struct thread_state *thread)
{
    const struct mapping *mapping = maps_find(&reading->maps, thread->sp);
    uint64_t start =
        max_u64(minus_u64(thread->sp, CPU_RED_ZONE), mapping ? mapping->range.start : 0);
    uint64_t end = mapping ? mapping->range.end : align_up(thread->sp + 1, page_size());
    start = align_down(start, sizeof(uint64_t));
    size_t size = min_u64(end - start, STACK_COPY_BYTES);
    thread->stack_start = start;
    thread->stack = (struct buffer){xreallocarray(NULL, size, 1), size, size};
    reader_read(reading->reader, start, thread->stack.items, size);
}

static void read_held_threads(void *context, const struct tracee *tracee)
{
    struct thread_reading *reading = context;
    for (size_t i = 0; i < tracee_thread_count(tracee); i++) {
        const struct thread *held = tracee_thread_at(tracee, i);
        if (thread_is_exiting(held))
            continue;
        struct thread_state *thread =
            VEC_PUSH(reading->threads, thread_state_read(thread_tid(held)));
        if (reading->reader && thread->sp)
            copy_stack(reading, thread);
    }
}

/* The reader belongs to one address space, whereas the pid may be another process's by now. */
static int begin_pause(struct live_heap *heap, struct thread_reading *reading, bool lasts,
                       struct failure *why)
{
    char byte;
    reader_read(heap->reader, 0, &byte, 1);
    if (heap->reader->is_gone)
        return fail(why, ESRCH, "it has ended, or has called exec");
    return pause_begin(
        (struct pause_request){heap->pid, read_held_threads, reading, .lasts = lasts}, &heap->pause,
        why);
}

int live_heap_pause(struct live_heap *heap, struct failure *why)
{
    int result = begin_pause(heap, &(struct thread_reading){.threads = &heap->threads}, true, why);
    if (result < 0)
        live_heap_resume(heap);
    return result;
}

void live_heap_resume(struct live_heap *heap)
{
    if (!heap->pause)
        return;
    struct pause_outcome outcome = pause_end(heap->pause);
    heap->pause = NULL;
    heap->outcome.has_cut_call_short |= outcome.has_cut_call_short;
    if (outcome.has_ended) {
        heap->outcome.has_ended = true;
        heap->outcome.wait_status = outcome.wait_status;
    }
    thread_states_release(&heap->threads);
}

static int read_running_threads(pid_t pid, thread_state_list *threads, struct failure *why)
{
    id_list tids = {0};
    int result = procfs_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        VEC_PUSH(threads, thread_state_read(*tid));
    VEC_FREE(&tids);
    return result < 0 ? fail(why, -result, "its threads cannot be listed") : 0;
}

static int read_threads_in_stop(struct live_heap *heap, thread_state_list *threads,
                                struct failure *why)
{
    struct thread_reading reading = {threads, .reader = heap->reader};
    if (maps_read(procfs_live_thread(heap->pid), &reading.maps) < 0)
        maps_release(&reading.maps);
    int result = begin_pause(heap, &reading, false, why);
    live_heap_resume(heap);
    maps_release(&reading.maps);
    return result;
}

static int read_threads(void *context, thread_state_list *threads, struct failure *why)
{
    struct live_heap *heap = context;
    struct failure ignored;
    if (heap->pauses_again && !heap->pause && live_heap_pause(heap, why) < 0)
        return -ESRCH;
    if (heap->pause) {
        thread_states_copy(&heap->threads, threads);
        return 0;
    }
    if (!heap->checks_leaks)
        return read_running_threads(heap->pid, threads, why);
    int result = read_threads_in_stop(heap, threads, why);
    if (result < 0)
        read_running_threads(heap->pid, threads, &ignored); /* the holders still need them */
    return result;
}

static void resume_between_passes(void *context)
{
    struct live_heap *heap = context;
    live_heap_resume(heap);
    heap->pauses_again = true;
}

struct heap_findings *live_heap_survey(struct live_heap *heap, struct progress *progress,
                                       struct memory_account *account)
{
    struct memory_room room = memory_room_read(heap->pid);
    struct survey_request request = {
        .reader = heap->reader,
        .allocator = heap->allocator,
        .modules = heap->modules,
        .progress = progress,
        .memory = heap->pause ? memory_room_half(room) : memory_room_quarter(room),
        .checks_leaks = heap->checks_leaks,
        .stands_still = heap->pause != NULL,
        .read_threads = read_threads,
        .resume = heap->pause ? resume_between_passes : NULL,
        .context = heap,
        .samples = heap->samples,
    };
    struct survey *survey = survey_run(&request);
    live_heap_resume(heap);
    struct memory_account read = survey_account(survey);
    if (read.was_made)
        *account = read;
    return survey_finish(survey);
}
