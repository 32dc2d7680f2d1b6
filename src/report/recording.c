#include "report/recording.h"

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
        snapshot_destroy(process->snapshot);
        residency_release(process->residency);
        job_release(process->reading);
    }
    VEC_FREE(&recording->processes);
    run_info_release(&recording->run);
    free(recording);
}
