/* loops LOOP: repeats a call that a profiler may slow down. It answers each line of its input with
 * a number:
 *
 *   run MS       the nanoseconds of one step of LOOP, which is repeated for MS milliseconds
 *   steps N      0; it takes N steps
 *   none GIB     0; it reserves that many GiB with PROT_NONE
 *   writable GIB 0; it reserves them writable, and touches one page in each
 *   split N      0; it makes N mappings that cannot merge, and touches each
 *   idle N       0; it starts N threads that do nothing
 *   libraries N  0; it loads N libraries, from ./library0.so on
 *
 * LOOP is one of:
 *
 *   mmap         mmap of 64 KiB, one touch, and munmap
 *   large        the same by malloc and free, of a block that glibc maps
 *   threads      pthread_create and pthread_join, of a thread that allocates a little
 *   signal       raise of a signal that has a handler
 *   sigpipe      a write to a pipe with no reader, while SIGPIPE is ignored
 *   dlopen       dlopen and dlclose of zlib
 *   fork         fork and waitpid, of a child that allocates a little
 *   spawn        posix_spawn and waitpid, of /bin/true
 */
#include "load.h"

#include <dlfcn.h>
#include <err.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define GIB ((size_t)1 << 30)
#define MAPPING_SIZE (64 << 10)
#define MMAP_THRESHOLD (128 << 10)
#define WRITABLE (PROT_READ | PROT_WRITE)

static int broken_pipe;

static char *map(size_t size, int protection, int flags)
{
    char *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (start == MAP_FAILED)
        err(1, "mmap");
    return start;
}

static void touch(char *byte)
{
    *(volatile char *)byte = 1;
}

static void map_and_unmap(void)
{
    char *start = map(MAPPING_SIZE, WRITABLE, 0);
    touch(start);
    munmap(start, MAPPING_SIZE);
}

static void allocate_and_free(void)
{
    char *block = malloc((size_t)2 * MMAP_THRESHOLD);
    touch(block);
    free(block);
}

static void *allocate_a_little(void *unused)
{
    for (size_t size = 16; size <= 512; size *= 2)
        free(malloc(size));
    return unused;
}

static void create_and_join(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate_a_little, NULL) || pthread_join(thread, NULL))
        abort();
}

static void handle_signal(int number)
{
    (void)number;
}

static void raise_handled(void)
{
    raise(SIGUSR1);
}

static void raise_ignored(void)
{
    if (write(broken_pipe, "", 1) >= 0)
        abort();
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    return library;
}

static void load_and_unload(void)
{
    dlclose(load("libz.so.1"));
}

static void reap(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        errx(1, "a child failed");
}

static void fork_and_reap(void)
{
    pid_t child = fork();
    if (child == 0) {
        allocate_a_little(NULL);
        _exit(0);
    }
    reap(child);
}

static void spawn_and_reap(void)
{
    pid_t child;
    char *command[] = {"/bin/true", NULL};
    reap(posix_spawn(&child, command[0], NULL, NULL, command, environ) ? -1 : child);
}

static const struct loop {
    const char *name;
    void (*step)(void);
} loops[] = {
    {"mmap", map_and_unmap},   {"large", allocate_and_free}, {"threads", create_and_join},
    {"signal", raise_handled}, {"sigpipe", raise_ignored},   {"dlopen", load_and_unload},
    {"fork", fork_and_reap},   {"spawn", spawn_and_reap},
};

static const struct loop *loop_named(const char *name)
{
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        if (strcmp(loops[i].name, name) == 0)
            return &loops[i];
    }
    errx(2, "unknown loop '%s': the top of loops.c lists them", name);
}

static size_t take_steps(const struct loop *loop, size_t count)
{
    for (size_t i = 0; i < count; i++)
        loop->step();
    return count;
}

/* The batches grow, so that a fast loop seldom reads the clock, and a slow one ends on time. */
static double time_run(const struct loop *loop, size_t milliseconds)
{
    uint64_t start = now(), steps = 0, elapsed;
    do {
        steps += take_steps(loop, 1 + steps / 16);
        elapsed = now() - start;
    } while (elapsed < milliseconds * 1000000);
    return (double)elapsed / (double)steps;
}

static void reserve_writable(size_t gibibytes)
{
    char *start = map(gibibytes * GIB, WRITABLE, MAP_NORESERVE);
    madvise(start, gibibytes * GIB, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < gibibytes; i++)
        touch(start + i * GIB);
}

/* The kernel merges only neighbours with the same flags. */
static void map_many(size_t count)
{
    for (size_t i = 0; i < count; i++)
        touch(map((size_t)getpagesize(), WRITABLE, i % 2 ? MAP_NORESERVE : 0));
}

static void load_many(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char path[64];
        snprintf(path, sizeof path, "./library%zu.so", i);
        load(path);
    }
}

static void prepare_signals(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        err(1, "pipe");
    close(ends[0]);
    broken_pipe = ends[1];
    signal(SIGPIPE, SIG_IGN);
    signal(SIGUSR1, handle_signal);
}

static double answer(const struct loop *loop, const char *request, size_t number)
{
    if (strcmp(request, "run") == 0)
        return time_run(loop, number);
    if (strcmp(request, "steps") == 0)
        take_steps(loop, number);
    else if (strcmp(request, "none") == 0)
        map(number * GIB, PROT_NONE, MAP_NORESERVE);
    else if (strcmp(request, "writable") == 0)
        reserve_writable(number);
    else if (strcmp(request, "split") == 0)
        map_many(number);
    else if (strcmp(request, "idle") == 0)
        start_idle_threads(number);
    else if (strcmp(request, "libraries") == 0)
        load_many(number);
    else
        errx(2, "unknown request '%s': the top of loops.c lists them", request);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    const struct loop *loop = loop_named(argv[1]);
    /* Left alone, glibc raises its threshold at the first free. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    prepare_signals();
    for (char request[16], number[32]; scanf("%15s %31s", request, number) == 2; fflush(stdout))
        printf("%f\n", answer(loop, request, strtoul(number, NULL, 10)));
}
