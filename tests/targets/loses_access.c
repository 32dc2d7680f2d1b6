/* A daemon that closes its memory to a tracer without CAP_SYS_PTRACE. Each input line is a command:
 *
 *   setuid, nodump   change to the user nobody, or become non-dumpable
 *   go               one round
 *   thread, fork     one round in a new thread, or in a child
 *   spawn            run true(1)
 *   wait             time out in sigtimedwait(), which a child's exit interrupts if it is traced
 */
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>

#include "workers.h"

enum {
    NOBODY = 65534
};

static void *round_in_thread(void *unused)
{
    allocate_round();
    return unused;
}

static pid_t round_in_child(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(allocate_round() == NULL);
    return child;
}

static void time_out(void)
{
    sigset_t none;
    pid_t child = round_in_child();

    sigemptyset(&none);
    CHECK(sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 100000000}) < 0 &&
          errno == EAGAIN);
    expect_success(child);
}

static void obey(const char *command)
{
    char *words[] = {"true", NULL};
    pid_t child;

    if (strcmp(command, "setuid") == 0) {
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    } else if (strcmp(command, "nodump") == 0) {
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    } else if (strcmp(command, "thread") == 0) {
        CHECK(pthread_join(start_thread(round_in_thread, NULL), NULL) == 0);
    } else if (strcmp(command, "fork") == 0) {
        expect_success(round_in_child());
    } else if (strcmp(command, "spawn") == 0) {
        CHECK(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0);
        expect_success(child);
    } else if (strcmp(command, "wait") == 0) {
        time_out();
    } else {
        allocate_round();
    }
}

int main(void)
{
    char command[16];

    for (say("ready"); read_line(command, sizeof command); say("done"))
        obey(command);
    return 0;
}
