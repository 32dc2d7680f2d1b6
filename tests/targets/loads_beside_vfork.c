/* For a line with the path of a library, loads it and calls its malloc. Meanwhile another thread
 * waits for a vfork child, so the process cannot be held. */
#include <dlfcn.h>
#include <limits.h>

#include "workers.h"

static int release[2], is_stuck[2];

static void *wait_in_vfork(void *unused)
{
    char byte;
    pid_t child = vfork(); /* NOLINT(*vfork): the call under test */

    // NOLINTBEGIN(*Vfork): the child only makes system calls
    if (child == 0) {
        close(release[1]);
        write_line(is_stuck[1], "");
        _exit(read(release[0], &byte, 1) != 0);
    }
    // NOLINTEND(*Vfork)
    expect_success(child);
    return unused;
}

int main(void)
{
    char path[PATH_MAX], byte;

    for (say("ready"); read_line(path, sizeof path); say("done")) {
        CHECK(pipe(release) == 0 && pipe(is_stuck) == 0);
        pthread_t thread = start_thread(wait_in_vfork, NULL);
        CHECK(read(is_stuck[0], &byte, 1) == 1);

        void *library = dlopen(path, RTLD_NOW);
        CHECK(library);
        void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(library, "malloc");
        CHECK(allocate && allocate(16));
        CHECK(close(release[1]) == 0 && pthread_join(thread, NULL) == 0);
    }
    return 0;
}
