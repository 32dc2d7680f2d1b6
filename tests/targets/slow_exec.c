/* slow_exec WHO PROGRAM: some task calls exec on PROGRAM, which the test can make wait in the
 * kernel. WHO is one of:
 *
 *   main      the main thread
 *   thread    another thread; the main thread does a round for each input line
 *   child     a forked child, likewise
 *   clone_vm  a child that shares the memory. After the exec has failed, it does the rounds.
 *
 * slow_exec fork SCRIPT, as the interpreter of a script: a new child says
 * "forked" and does the rounds. */
#include <sched.h>
#include <signal.h>

#include "workers.h"

static char *program;

static void *run_program(void *unused)
{
    execl(program, program, NULL);
    return unused;
}

static int fail_to_run_program(void *unused)
{
    run_program(unused);
    serve_rounds();
    return 0;
}

static pid_t fork_server(void)
{
    pid_t child = fork();

    if (child == 0) {
        say("forked");
        serve_rounds();
        _exit(0);
    }
    return child;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];

    CHECK(argc == 3);
    program = argv[2];
    if (strcmp(argv[1], "fork") == 0) {
        expect_success(fork_server());
        return 0;
    }
    say("ready");
    if (strcmp(argv[1], "clone_vm") == 0) {
        expect_success(clone(fail_to_run_program, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
        return 0;
    }
    if (strcmp(argv[1], "thread") == 0) {
        start_thread(run_program, NULL);
    } else if (strcmp(argv[1], "main") == 0 || fork() == 0) {
        run_program(NULL);
        _exit(1);
    }
    serve_rounds();
    return 0;
}
