#include "session/crash_details.h"

void crash_details_find(struct process *process, struct probe *probe, const struct thread *thread,
                        const struct stack *stack)
{
    (void)probe, (void)thread, (void)stack;
    process->info.crash = (struct crash_details){0};
}
