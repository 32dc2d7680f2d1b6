/* witness asleep|busy: detects harm from the profiler. Eight threads allocate, map and check their
 * results, while a child process sends numbered real-time signals. A round is done when each signal
 * has arrived once, and every thread has made progress. Between rounds the main thread sleeps in
 * read(), or computes. */
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workers.h"

enum {
    THREADS = 8,
    MAX_IN_FLIGHT = 16,
};

static struct signal_tally {
    atomic_ulong sent, received, sum;
    atomic_bool paused, idle;
} * tally;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    tally->sum += (unsigned long)info->si_value.sival_int;
    tally->received++;
}

static void send_signals(pid_t parent)
{
    /* Each signal adds steps to a run, and in a guest the run also lasts SLOWDOWN times longer. */
    for (; getppid() == parent; usleep(200 * SLOWDOWN * SLOWDOWN)) {
        tally->idle = false;
        if (tally->paused)
            tally->idle = true;
        else if (tally->sent - tally->received < MAX_IN_FLIGHT)
            CHECK(sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = (int)++tally->sent}) == 0);
    }
    _exit(0);
}

static void count_signals(void)
{
    tally->paused = true;
    while (!tally->idle || tally->received < tally->sent)
        pause_briefly();
    CHECK(tally->received == tally->sent && tally->sum == tally->sent * (tally->sent + 1) / 2);
    tally->idle = false;
    tally->paused = false;
}

/* Keeps many registers live across the allocator's calls. */
static NOINLINE uint64_t compute(void)
{
    uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
    double mean = 0;

    for (int i = 0; i < 20; i++) {
        uint64_t *block = malloc(8 + (size_t)i * 40);

        CHECK(block);
        *block = a ^ f;
        a = a * 31 + b, b = b * 37 + c, c = c * 41 + d, d = d * 43 + e, e = e * 47 + f;
        f += *(uint64_t *)keep(block);
        mean = mean / 2 + (double)(f & 0xff);
        free(block);
    }
    return a ^ b ^ c ^ d ^ e ^ f ^ (uint64_t)mean;
}

/* Replaces the thread's own page, which leaves the number of mappings as it is. */
static void remap(void)
{
    static _Thread_local char *page;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;

    if (!page)
        page = (char *)mmap(NULL, 3 * PAGE, PROT_NONE, flags, -1, 0) + PAGE;
    CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == page);
    CHECK(page[0]++ == 0 && mremap(page, PAGE, PAGE, 0) == page && page[0] == 1);
    errno = 0;
    CHECK(munmap(page + 1, PAGE) == -1 && errno == EINVAL);
}

static uint64_t expected;

static void work(void)
{
    CHECK(compute() == expected);
    churn();
    remap();
}

static void check_own_mask(void)
{
    sigset_t mask;

    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    CHECK(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1));
}

int main(int argc, char **argv)
{
    static struct worker workers[THREADS];
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    pid_t parent = getpid();

    CHECK(argc == 2);
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(tally != MAP_FAILED && sigaction(SIGRTMIN, &action, NULL) == 0);
    sigaddset(&action.sa_mask, SIGUSR2);
    CHECK(sigprocmask(SIG_SETMASK, &action.sa_mask, NULL) == 0);
    if (fork() == 0)
        send_signals(parent);
    expected = compute();
    for (int i = 0; i < THREADS; i++)
        worker_start(&workers[i], work);

    workers_await_progress(workers, THREADS);
    remap();
    for (say("ready");; say("done")) {
        while (strcmp(argv[1], "busy") == 0 && poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) <= 0)
            work();
        if (!wait_for_line())
            _exit(0);
        CHECK(allocate_round());
        workers_await_progress(workers, THREADS);
        count_signals();
        check_own_mask();
    }
}
