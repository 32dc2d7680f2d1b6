/* offspring WAY: for each line, makes a child in that way. The child says "born", waits for another
 * line, allocates, and frees the block of its parent's round. Then the parent says "done". */
#include <sched.h>
#include <signal.h>
#include <spawn.h>

#include "workers.h"

static NOINLINE int child_main(void *parents_block)
{
    say("born");
    CHECK(wait_for_line());
    churn();
    free(parents_block);
    _exit(0);
}

static pid_t make_child(const char *way, void *block)
{
    static _Alignas(16) char stack[1 << 16];
    char *words[] = {"/proc/self/exe", "child", NULL};
    pid_t child = -1;

    if (strcmp(way, "fork") == 0) {
        child = fork();
    } else if (strcmp(way, "vfork") == 0) {
        child = vfork(); /* NOLINT(*vfork): the call under test */
    } else if (strcmp(way, "posix_spawn") == 0) {
        CHECK(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    } else {
        /* The kernel reports a clone without SIGCHLD to a tracer as it does a new thread. */
        int flags = (strstr(way, "_vm") ? CLONE_VM : 0) | (strstr(way, "_quiet") ? 0 : SIGCHLD);

        child = clone(child_main, stack + sizeof stack, flags, block);
    }
    if (child == 0)
        child_main(block); /* NOLINT(*Vfork): the parent is suspended, and has no other thread */
    return child;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "child") == 0)
        return child_main(NULL);
    say("ready");
    while (wait_for_line()) {
        expect_success(make_child(argv[1], allocate_round()));
        say("done");
    }
    return 0;
}
