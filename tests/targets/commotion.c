/* Eight threads allocate, while four more map memory, start threads, fork and spawn. */
#include <spawn.h>
#include <sys/mman.h>

#include "workers.h"

enum {
    ALLOCATORS = 8,
    WORKERS = ALLOCATORS + 4,
};

static void *churn_once(void *unused)
{
    churn();
    return unused;
}

static void run_thread(void)
{
    CHECK(pthread_join(start_thread(churn_once, NULL), NULL) == 0);
}

static void run_fork(void)
{
    pid_t child = fork();

    if (child == 0) {
        churn();
        _exit(0);
    }
    expect_success(child);
}

static void run_spawn(void)
{
    char *words[] = {"true", NULL};
    pid_t child;

    CHECK(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0);
    expect_success(child);
}

static void run_mapping(void)
{
    char *pages = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    pages[0] = 1;
    pages = mremap(pages, PAGE, 8 * PAGE, MREMAP_MAYMOVE);
    CHECK(pages != MAP_FAILED && pages[0] == 1 && munmap(pages, 8 * PAGE) == 0);
}

int main(void)
{
    static struct worker workers[WORKERS];

    for (int i = 0; i < ALLOCATORS; i++)
        worker_start(&workers[i], churn);
    worker_start(&workers[ALLOCATORS], run_thread);
    worker_start(&workers[ALLOCATORS + 1], run_fork);
    worker_start(&workers[ALLOCATORS + 2], run_spawn);
    worker_start(&workers[ALLOCATORS + 3], run_mapping);
    workers_await_progress(workers, WORKERS);
    say("ready");
    while (wait_for_line()) {
        workers_await_progress(workers, WORKERS);
        say("done");
    }
    _exit(0);
}
