/* mapper LOOP: makes the calls that map memory. It answers each line of its input with a number:
 *
 *   run MS       the nanoseconds of one step of LOOP, which is repeated for MS milliseconds
 *   none GIB     0; it reserves that many GiB with PROT_NONE
 *   writable GIB 0; it reserves them writable, and touches one page in each
 *   split N      0; it makes N mappings that cannot merge, and touches each
 *
 * LOOP is one of:
 *
 *   mmap         mmap of 64 KiB, one touch, and munmap
 *   large        the same by malloc and free, of a block that glibc maps
 *   threads      pthread_create and pthread_join
 */
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define GIB ((size_t)1 << 30)
#define MAPPING_SIZE (64 << 10)
#define MMAP_THRESHOLD (128 << 10)
#define WRITABLE (PROT_READ | PROT_WRITE)

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static char *map(size_t size, int protection, int flags)
{
    char *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (start == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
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

static void *return_at_once(void *unused)
{
    return unused;
}

static void create_and_join(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, return_at_once, NULL) || pthread_join(thread, NULL))
        abort();
}

static double time_run(void (*step)(void), size_t milliseconds)
{
    uint64_t start = now(), steps = 0, elapsed;
    do {
        for (int i = 0; i < 16; i++, steps++)
            step();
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

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    void (*step)(void) = strcmp(argv[1], "threads") == 0 ? create_and_join
                         : strcmp(argv[1], "large") == 0 ? allocate_and_free
                                                         : map_and_unmap;
    /* Left alone, glibc raises its threshold at the first free. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        size_t number = strtoul(line + strcspn(line, " "), NULL, 10);
        if (line[0] == 'n')
            map(number * GIB, PROT_NONE, MAP_NORESERVE);
        else if (line[0] == 'w')
            reserve_writable(number);
        else if (line[0] == 's')
            map_many(number);
        printf("%f\n", line[0] == 'r' ? time_run(step, number) : 0);
    }
}
