/* For each line "COUNT ENDING SIZE", forks so many children, one after another. Each leaks SIZE
 * bytes in leak() and 4096 in leak_known(), and frees a block of 100. ENDING is exit, term, segv,
 * or exec, with which the child first runs this program anew. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "target.h"

static NOINLINE void leak(size_t size)
{
    keep(malloc(size));
}

static NOINLINE void leak_known(void)
{
    keep(malloc(4096));
}

static NOINLINE void borrow(void)
{
    free(keep(malloc(100)));
}

/* No stale pointer to the leaked blocks may stay on the stack. */
static NOINLINE void wipe_stack(void)
{
    char words[16384];
    explicit_bzero(words, sizeof words);
}

static NOINLINE void live(const char *ending, const char *size)
{
    leak(strtoul(size, NULL, 10));
    leak_known();
    borrow();
    wipe_stack();
    if (strcmp(ending, "exit") != 0)
        raise(strcmp(ending, "term") == 0 ? SIGTERM : SIGSEGV);
    _exit(0);
}

int main(int argc, char **argv)
{
    char line[64], count[16], ending[16], size[16];
    if (argc > 1)
        live("exit", argv[1]);
    say("ready");
    while (read_line(line, sizeof line)) {
        CHECK(sscanf(line, "%15s %15s %15s", count, ending, size) == 3);
        for (unsigned long left = strtoul(count, NULL, 10); left > 0; left--) {
            pid_t child = fork();
            if (child == 0 && strcmp(ending, "exec") == 0)
                execl(argv[0], argv[0], size, NULL);
            if (child == 0)
                live(ending, size);
            CHECK(waitpid(child, NULL, 0) == child);
        }
        say("done");
    }
    return 0;
}
