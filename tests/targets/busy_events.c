/* busy_events LIBRARY: each line does, many times over, all that would stop it under a tracer:
 * signals, threads, forks and dlopen. It allocates in each, and says how often it slept while it
 * took the signals and loaded the library, for neither of which it has anything to wait for. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "workers.h"

enum {
    STEPS = 100
};

static void on_signal(int number)
{
    (void)number;
    allocate_round();
}

static void *round_in_thread(void *unused)
{
    allocate_round();
    return unused;
}

static long count_sleeps(void)
{
    struct rusage usage;

    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

static long signal_and_load(const char *path)
{
    long before = count_sleeps();

    for (int i = 0; i < STEPS; i++) {
        void *library = dlopen(path, RTLD_NOW);

        CHECK(library && dlclose(library) == 0);
        CHECK(raise(SIGUSR1) == 0 && raise(SIGWINCH) == 0);
    }
    return count_sleeps() - before;
}

static void make_tasks(void)
{
    for (int i = 0; i < STEPS; i++) {
        pid_t child = fork();

        if (child == 0)
            _exit(allocate_round() == NULL);
        expect_success(child);
        CHECK(pthread_join(start_thread(round_in_thread, NULL), NULL) == 0);
    }
}

int main(int argc, char **argv)
{
    char text[32];

    CHECK(argc == 2 && signal(SIGUSR1, on_signal) != SIG_ERR);
    for (say("ready"); wait_for_line(); say(text)) {
        snprintf(text, sizeof text, "%ld", signal_and_load(argv[1]));
        make_tasks();
    }
    return 0;
}
