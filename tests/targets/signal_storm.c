/* Two threads allocate under a stream of numbered real-time signals. Each signal must arrive
 * exactly once, in order, and with its siginfo. A round is done when every thread has made
 * progress. */
#include <semaphore.h>
#include <signal.h>

#include "workers.h"

enum {
    ALLOCATORS = 2,
    BURST = 4,
    WAITS_PER_ROUND = 10,
};

static struct worker workers[ALLOCATORS + 1];
static sem_t arrivals;

static void on_signal(int number, siginfo_t *info, void *context)
{
    static _Thread_local int expected;

    (void)context;
    CHECK(number == SIGRTMIN && info->si_code == SI_QUEUE && info->si_pid == getpid());
    CHECK(info->si_value.sival_int == expected++);
    sem_post(&arrivals);
}

static void churn_for_long(void)
{
    for (int i = 0; i < 5; i++)
        churn();
}

static void send_burst(void)
{
    static int sent;

    for (int i = 0; i < BURST; i++, sent++) {
        union sigval value = {.sival_int = sent};

        for (int j = 0; j < ALLOCATORS; j++)
            CHECK(pthread_sigqueue(workers[j].thread, SIGRTMIN, value) == 0);
    }
    for (int i = 0; i < BURST * ALLOCATORS; i++)
        CHECK(sem_wait(&arrivals) == 0);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};

    CHECK(sem_init(&arrivals, 0, 0) == 0);
    CHECK(sigaction(SIGRTMIN, &action, NULL) == 0);
    for (int i = 0; i < ALLOCATORS; i++)
        worker_start(&workers[i], churn_for_long);
    worker_start(&workers[ALLOCATORS], send_burst);
    say("ready");
    while (wait_for_line()) {
        for (int i = 0; i < WAITS_PER_ROUND; i++)
            workers_await_progress(workers, ALLOCATORS + 1);
        say("done");
    }
    _exit(0);
}
