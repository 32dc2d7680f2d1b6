#include "report/recording.h"

#include "report/ended/merged.h"

struct process_handle *process_handle_share(struct process_handle *handle)
{
    handle->owners++;
    return handle;
}

void process_handle_release(struct process_handle *handle)
{
    if (handle && --handle->owners == 0)
        handle->destroy(handle);
}

struct stack_trace stack_trace_copy(struct stack_trace stack)
{
    stack.frames = xcopy(stack.frames, stack.depth * sizeof *stack.frames);
    return stack;
}

recorded_threads recorded_threads_copy(const recorded_threads *threads)
{
    recorded_threads copy = {0};
    VEC_EACH (thread, threads)
        VEC_PUSH(&copy, {thread->info, stack_trace_copy(thread->stack)});
    return copy;
}

void recorded_threads_release(recorded_threads *threads)
{
    VEC_EACH (thread, threads)
        free((struct frame *)thread->stack.frames);
    VEC_FREE(threads);
}

void recorded_process_set_residency(struct recorded_process *process, struct residency *residency)
{
    static struct range all = {0, UINT64_MAX};
    static const range_list ALL_PAGES = {&all, 1, 1};
    process->residency = residency_share(residency);
    snapshot_use_pages(process->snapshot, residency ? &residency->occupied : &ALL_PAGES);
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    VEC_EACH (process, &recording->processes) {
        process_info_release(&process->info);
        free((struct frame *)process->crash_stack.frames);
        free((struct frame *)process->allocating_stack.frames);
        free((struct frame *)process->freeing_stack.frames);
        recorded_threads_release(&process->threads);
        VEC_FREE(&process->creators.stacks);
        VEC_FREE(&process->timeline);
        snapshot_destroy(process->snapshot);
        residency_release(process->residency);
        job_release(process->reading);
        process_handle_release(process->handle);
    }
    merged_release(recording->merged);
    VEC_FREE(&recording->processes);
    free((void *)recording->loaded.items);
    run_info_release(&recording->run);
    free(recording);
}
