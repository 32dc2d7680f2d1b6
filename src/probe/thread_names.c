#include "probe/thread_names.h"

struct thread_names *thread_names_create(void)
{
    return NULL;
}

void thread_names_destroy(struct thread_names *names)
{
    (void)names;
}

uint32_t thread_names_cpu_features(void)
{
    return 0;
}

const char *thread_names_find(struct thread_names *names, struct tracee *tracee,
                              struct caller caller, uint64_t now)
{
    (void)names, (void)tracee, (void)caller, (void)now;
    return NULL;
}

void thread_names_on_exit(struct thread_names *names, const struct thread *thread)
{
    (void)names, (void)thread;
}
