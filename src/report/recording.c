#include "report/recording.h"

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    VEC_EACH (process, &recording->processes) {
        process_info_release(&process->info);
        free((struct frame *)process->crash_stack.frames);
        snapshot_destroy(process->snapshot);
    }
    VEC_FREE(&recording->processes);
    run_info_release(&recording->run);
    free(recording);
}
