/* forgetful [COMMAND]...: holds some blocks and loses others. It runs its arguments and exits, or
 * without any, runs each input line:
 *
 *   leak       lose 10 blocks of 1,000 bytes
 *   hold       add 64 MB to the list `g_held`
 *   threads    start 4 threads, each of which holds a block on its stack alone, for ever
 *   ended      a thread holds one block of 1,000 bytes on its stack, and ends
 *   fork       a child runs "leak" and exits
 *   background a child runs "hold" and exits, and is not waited for
 *   vfork      a child that shares our memory exits
 *   exec       run this program again
 *   crash      die of SIGSEGV
 *   exit       exit with status 7
 *   go         nothing
 */
#include <semaphore.h>
#include <signal.h>

#include "workers.h"

enum {
    BLOCK = 1000, /* which is also its usable size in glibc */
};

void *g_held;
static sem_t holding;

/* No stale pointer may stay in the dead part of the stack, or in a register. */
static NOINLINE void scrub(void)
{
    char junk[16384];

    memset(keep(junk), 0, sizeof junk);
    free(keep(malloc(1)));
}

static NOINLINE void lose_blocks(void)
{
    for (int i = 0; i < 10; i++)
        memset(keep(malloc(BLOCK)), 1, BLOCK);
}

static void hold(void)
{
    for (int i = 0; i < 64000; i++) {
        void **node = malloc(BLOCK);
        *node = g_held;
        g_held = node;
    }
}

static void *hold_on_stack(void *for_ever)
{
    void *volatile block = memset(keep(malloc(BLOCK)), 1, BLOCK);

    CHECK(block && sem_post(&holding) == 0);
    if (for_ever) {
        for (;;)
            pause();
    }
    return NULL;
}

static pthread_t start_holder(bool for_ever)
{
    pthread_t thread = start_thread(hold_on_stack, for_ever ? &holding : NULL);

    CHECK(sem_wait(&holding) == 0);
    return thread;
}

static pid_t in_child(void (*work)(void))
{
    pid_t child = fork();

    if (child == 0) {
        work();
        scrub();
        exit(0);
    }
    return child;
}

static void run_vfork(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (child == 0)
        _exit(0);
    expect_success(child);
}

static void run(const char *command, char *program)
{
    if (strcmp(command, "leak") == 0)
        lose_blocks();
    else if (strcmp(command, "hold") == 0)
        hold();
    else if (strcmp(command, "ended") == 0)
        CHECK(pthread_join(start_holder(false), NULL) == 0);
    else if (strcmp(command, "fork") == 0)
        expect_success(in_child(lose_blocks));
    else if (strcmp(command, "background") == 0)
        CHECK(in_child(hold) > 0);
    else if (strcmp(command, "vfork") == 0)
        run_vfork();
    else if (strcmp(command, "exec") == 0)
        CHECK(execl(program, program, NULL) == 0);
    else if (strcmp(command, "crash") == 0)
        CHECK(raise(SIGSEGV) == 0);
    else if (strcmp(command, "exit") == 0)
        exit(7);
    for (int i = 0; i < 4 && strcmp(command, "threads") == 0; i++)
        start_holder(true);
    scrub();
}

int main(int argc, char **argv)
{
    char line[16];

    CHECK(sem_init(&holding, false, 0) == 0);
    for (int i = 1; i < argc; i++)
        run(argv[i], argv[0]);
    if (argc > 1)
        return 0;
    say("ready");
    while (read_line(line, sizeof line)) {
        run(line, argv[0]);
        say("done");
    }
    return 0;
}
