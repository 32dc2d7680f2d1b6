/* many_threads COUNT: that many threads sleep, half of them in epoll_wait, which only a handler may
 * interrupt. Each input line is a word and a number of repeats:
 *
 *   raise       the main thread sends itself a handled signal
 *   pipe        it writes to a broken pipe, and SIGPIPE is ignored
 *   kill        it sends the process an ignored signal
 *   thread      it starts a thread that does a round, and joins it
 *   load        it loads and unloads a library
 *   broadcast   every sleeper gets a signal, while another thread gets one after another
 *   confine     the last sleeper installs a seccomp filter for itself, which forbids futex
 *   park        a sleeper waits in a handler, whose frame says that it interrupted malloc: the
 * first at byte 1, the next at byte 2 unpark      all of those return; one at least must find that
 * it would resume elsewhere
 */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "machine.h"
#include "workers.h"

enum {
    MAX_SLEEPERS = 1000,
    STACK_SIZE = 128 << 10,
};

static pthread_t sleepers[MAX_SLEEPERS];
static long sleeper_count, parked;
static int empty_epoll, broken_pipe, answers[2], releases[2];
static _Thread_local volatile bool was_signalled;
static _Atomic bool is_broadcasting, was_moved;

static void answer(void)
{
    was_signalled = true;
    CHECK(write(answers[1], "", 1) == 1);
}

static void await_answers(long count)
{
    for (char byte; count > 0; count--)
        CHECK(read(answers[0], &byte, 1) == 1);
}

static void forbid_futex(void)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof program / sizeof *program, program};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void park(greg_t *saved_pc)
{
    greg_t real = *saved_pc, in_malloc = (greg_t)malloc + ++parked;
    char byte;

    *saved_pc = in_malloc;
    answer();
    CHECK(read(releases[0], &byte, 1) == 1);
    was_moved |= *saved_pc != in_malloc;
    *saved_pc = real;
}

static void unpark(void)
{
    for (long i = 0; i < parked; i++)
        CHECK(write(releases[1], "", 1) == 1);
    await_answers(parked);
    CHECK(was_moved);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    if (number == SIGALRM)
        park((greg_t *)&SAVED_PC(context));
    if (number == SIGHUP)
        forbid_futex();
    if (number != SIGPROF)
        answer();
}

static void *sleep_forever(void *uses_epoll)
{
    struct epoll_event event;

    for (answer();; CHECK(was_signalled)) {
        was_signalled = false;
        CHECK((uses_epoll ? epoll_wait(empty_epoll, &event, 1, -1) : pause()) < 0);
    }
    return NULL;
}

static void *do_round(void *unused)
{
    CHECK(allocate_round());
    return unused;
}

static void *signal_itself(void *unused)
{
    while (is_broadcasting)
        CHECK(raise(SIGPROF) == 0);
    return unused;
}

static void broadcast(void)
{
    pthread_t busy;

    is_broadcasting = true;
    CHECK(pthread_create(&busy, NULL, signal_itself, NULL) == 0);
    for (long i = 0; i < sleeper_count; i++)
        CHECK(pthread_kill(sleepers[i], SIGUSR1) == 0);
    await_answers(sleeper_count);
    is_broadcasting = false;
    CHECK(pthread_join(busy, NULL) == 0);
}

static void obey(const char *word)
{
    pthread_t thread;

    if (strcmp(word, "raise") == 0) {
        CHECK(raise(SIGPROF) == 0);
    } else if (strcmp(word, "pipe") == 0) {
        CHECK(write(broken_pipe, "", 1) < 0 && errno == EPIPE);
    } else if (strcmp(word, "kill") == 0) {
        CHECK(kill(getpid(), SIGUSR2) == 0);
    } else if (strcmp(word, "thread") == 0) {
        CHECK(pthread_create(&thread, NULL, do_round, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    } else if (strcmp(word, "load") == 0) {
        void *library = dlopen("libz.so.1", RTLD_NOW);

        CHECK(library && dlclose(library) == 0);
    } else if (strcmp(word, "broadcast") == 0) {
        broadcast();
    } else if (strcmp(word, "park") == 0) {
        CHECK(pthread_kill(sleepers[parked], SIGALRM) == 0);
        await_answers(1);
    } else if (strcmp(word, "unpark") == 0) {
        unpark();
    } else {
        CHECK(strcmp(word, "confine") == 0);
        CHECK(pthread_kill(sleepers[sleeper_count - 1], SIGHUP) == 0);
        await_answers(1);
    }
}

static void start_sleepers(void)
{
    pthread_attr_t small;

    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, STACK_SIZE) == 0);
    for (long i = 0; i < sleeper_count; i++)
        CHECK(pthread_create(&sleepers[i], &small, sleep_forever, i % 2 ? &empty_epoll : NULL) ==
              0);
    await_answers(sleeper_count);
}

int main(int argc, char **argv)
{
    const int handled[] = {SIGUSR1, SIGHUP, SIGPROF, SIGALRM};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    int ends[2];
    char line[32];

    CHECK(argc == 2 && (sleeper_count = strtol(argv[1], NULL, 10)) <= MAX_SLEEPERS);
    CHECK(pipe(answers) == 0 && pipe(releases) == 0 && pipe(ends) == 0 && close(ends[0]) == 0);
    broken_pipe = ends[1];
    empty_epoll = epoll_create1(0);
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
        CHECK(sigaction(handled[i], &action, NULL) == 0);
    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGUSR2, SIG_IGN) != SIG_ERR);
    start_sleepers();
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *number = line;
        const char *word = strsep(&number, " ");

        for (long repeats = strtol(number, NULL, 10); repeats > 0; repeats--)
            obey(word);
    }
    _exit(0);
}
