#include "ptrace/init_deaths.h"

#include "ptrace/group_exit.h"
#include "ptrace/internal.h"

static bool has_thread_of(const struct tracee *tracee, pid_t pid)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->pid == pid)
            return true;
    }
    return false;
}

static bool await_death(struct init_death death, struct stop *stop)
{
    struct tracee *tracee = death.tracee;
    if (tracee->tracer->rescuing || thread_find(tracee->tracer, death.tid))
        return false; /* a thread that is still ours was killed, and will report that */
    group_exit_await(tracee->tracer, death.tid);
    if (death.pid == tracee->pid)
        tracee_expect_no_threads(tracee);
    *stop = (struct stop){STOP_END, tracee, .pid = death.pid, .status = death.signal};
    return !has_thread_of(tracee, death.pid);
}

bool init_deaths_await(struct tracer *tracer, struct stop *stop)
{
    while (tracer->init_deaths.count) {
        if (await_death(tracer->init_deaths.items[--tracer->init_deaths.count], stop))
            return true;
    }
    return false;
}
