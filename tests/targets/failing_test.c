/* failing_test CASE: a unit test with one bug. Each line that a report should name has a comment
 * with a mark. A case that hangs says "stuck PID" once it does. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "workers.h"

enum {
    MAPPED_BY_MALLOC = 64 << 20,
    POLLING_THREADS = 8
};

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static atomic_int waiters[2], is_spinning;

static NOINLINE void leak(void)
{
    for (int i = 0; i < 100; i++)
        keep(malloc(4000)); /* mark: leak */
}

static NOINLINE void double_free(void)
{
    void *block = keep(malloc(48)); /* mark: allocated twice-freed */
    void *same = keep(block);

    free(block); /* mark: first free */
    free(same);  /* mark: second free */
    keep(NULL);
}

static NOINLINE void use_after_free(void)
{
    char *block = keep(malloc(MAPPED_BY_MALLOC)); /* mark: allocated stale */
    volatile char *stale = keep(block);

    free(block);     /* mark: freed stale */
    stale[8192] = 1; /* mark: use */
}

static void *credit(void *unused)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both_hold_one);
    waiters[0] = gettid();
    pthread_mutex_lock(&ledger); /* mark: credit */
    return keep(unused);
}

static void *audit(void *unused)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both_hold_one);
    waiters[1] = gettid();
    pthread_mutex_lock(&accounts); /* mark: audit */
    return keep(unused);
}

static bool waits_in_futex(pid_t tid)
{
    char path[64], text[16] = "";

    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int file = open(path, O_RDONLY);
    bool was_read = file >= 0 && read(file, text, sizeof text - 1) > 0;
    close(file);
    return was_read && strtol(text, NULL, 10) == SYS_futex;
}

static pthread_t start_deadlock(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_t first = start_thread(credit, NULL);
    start_thread(audit, NULL);
    while (!waits_in_futex(waiters[0]) || !waits_in_futex(waiters[1]))
        pause_briefly();
    return first;
}

static void hang_on(pthread_t thread)
{
    char line[32];

    snprintf(line, sizeof line, "stuck %d", getpid());
    say(line);
    pthread_join(thread, NULL);
}

static void *spin(void *unused)
{
    while (!unused)
        is_spinning = 1;
    return NULL;
}

static void hang_on_spinner(void)
{
    pthread_t spinner = start_thread(spin, NULL);

    while (!is_spinning)
        pause_briefly();
    hang_on(spinner);
}

/* Under either kind of breakpoint, this thread is in a ptrace stop for most of its time. */
static void *poll_by_signal(void *unused)
{
    while (!unused)
        raise(SIGUSR1);
    return NULL;
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void hang_on_pollers(void (*on_sigterm)(int))
{
    signal(SIGTERM, on_sigterm);
    signal(SIGUSR1, SIG_IGN);
    for (int i = 1; i < POLLING_THREADS; i++)
        start_thread(poll_by_signal, NULL);
    hang_on(start_thread(poll_by_signal, NULL));
}

static NOINLINE void abort_beside_threads(void)
{
    start_deadlock();
    abort(); /* mark: abort */
}

/* A test that ends its helper with SIGKILL, and passes. */
static void kill_helper(void)
{
    int ready[2];
    char byte;

    CHECK(pipe(ready) == 0);
    pid_t helper = fork();
    if (helper == 0) {
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    CHECK(read(ready[0], &byte, 1) == 0);
    CHECK(kill(helper, SIGKILL) == 0 && waitpid(helper, NULL, 0) == helper);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "leak") == 0)
        leak();
    else if (strcmp(argv[1], "double_free") == 0)
        double_free();
    else if (strcmp(argv[1], "use_after_free") == 0)
        use_after_free();
    else if (strcmp(argv[1], "deadlock") == 0)
        hang_on(start_deadlock());
    else if (strcmp(argv[1], "spin") == 0)
        hang_on_spinner();
    else if (strcmp(argv[1], "poll") == 0)
        hang_on_pollers(SIG_DFL);
    else if (strcmp(argv[1], "poll_and_raise_again") == 0)
        hang_on_pollers(raise_again);
    else if (strcmp(argv[1], "abort") == 0)
        abort_beside_threads();
    else if (strcmp(argv[1], "kill_helper") == 0)
        kill_helper();
    return 0;
}
