/* Grows in one of many ways, for a line "WAY COUNT". Each way is a function of that name. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "workers.h"

enum {
    MEBIBYTE = 1 << 20,
    HUGE_PAGE = 2 * MEBIBYTE,
    ACCESS = PROT_READ | PROT_WRITE,
    FLAGS = MAP_PRIVATE | MAP_ANONYMOUS,
    OLDER_SIZE = 64 * MEBIBYTE,
};

#define MAP(size) mmap(NULL, size, ACCESS, FLAGS, -1, 0)

static char *older_mapping, *older_block;
static char program_data[OLDER_SIZE];
static pthread_barrier_t barrier;

static void fill(void *memory, size_t size)
{
    CHECK(memory && memory != MAP_FAILED);
    keep(memset(memory, 1, size));
}

/* ---- Mappings */

static NOINLINE void leak_map(void)
{
    fill(MAP(MEBIBYTE), MEBIBYTE);
}

static NOINLINE void clean_map(void)
{
    char *memory = MAP(MEBIBYTE);

    fill(memory, PAGE);
    CHECK(munmap(memory, MEBIBYTE) == 0);
}

static NOINLINE void failed_map(void)
{
    CHECK(mmap(NULL, 500 * MEBIBYTE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED);
}

static NOINLINE void trimmed_map(void)
{
    char *memory = MAP(MEBIBYTE + PAGE);

    CHECK(munmap(memory, PAGE) == 0);
    fill(memory + PAGE, MEBIBYTE);
}

static NOINLINE void odd_maps(void)
{
    leak_map();
    clean_map();
    failed_map();
    trimmed_map();
    keep(NULL);
}

static NOINLINE void untouched_map(void)
{
    CHECK(mmap(NULL, (size_t)1 << 40, ACCESS, FLAGS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
}

static NOINLINE void raw_map(void)
{
    fill((void *)syscall(SYS_mmap, NULL, MEBIBYTE, ACCESS, FLAGS, -1, 0), MEBIBYTE);
}

static NOINLINE void file_map(void)
{
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);

    CHECK(unlink("data") == 0 && ftruncate(file, MEBIBYTE) == 0);
    fill(mmap(NULL, MEBIBYTE, ACCESS, MAP_SHARED, file, 0), MEBIBYTE);
    close(file);
}

/* Two of its callers have frames of one size, so that their calls of mmap look alike. */
static NOINLINE void *get_page(void)
{
    void *page = MAP(PAGE);

    fill(page, 1);
    return page;
}

static NOINLINE void often(void)
{
    keep(get_page());
}

static NOINLINE void seldom(void)
{
    keep(get_page());
}

static NOINLINE void flood(void)
{
    static unsigned seed = 1;

    (rand_r(&seed) % 4 ? often : seldom)();
    keep(NULL);
}

static NOINLINE void leak_in_flood(void)
{
    for (int i = 0; i < 5000; i++)
        CHECK(munmap(get_page(), PAGE) == 0);
    leak_map();
    keep(NULL);
}

/* ---- Blocks */

static NOINLINE void untouched_block(void)
{
    CHECK(keep(calloc(1, 1 << 30)));
}

static NOINLINE void large_block(void)
{
    fill(malloc(MEBIBYTE), MEBIBYTE);
}

static NOINLINE void small_blocks(void)
{
    for (int i = 0; i < MEBIBYTE / 1024; i++)
        fill(malloc(1000), 1000);
}

/* A block that stays after each few that are freed keeps the allocator from returning them. */
static NOINLINE void holes(size_t mebibytes)
{
    void **chain = NULL;

    for (size_t i = 0; i < mebibytes * 256; i++) {
        void **block = malloc(4000);

        fill(block, 4000);
        *block = chain;
        chain = block;
        if (i % 16 == 0)
            fill(malloc(16), 16);
    }
    for (void **next; chain; chain = next) {
        next = *chain;
        free(chain);
    }
}

/* ---- Threads */

static void *use_stack(void *unused)
{
    char buffer[256 * 1024];

    fill(buffer, sizeof buffer);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void *end_soon(void *unused)
{
    char buffer[12000];

    fill(buffer, sizeof buffer);
    pthread_barrier_wait(&barrier);
    return unused;
}

static NOINLINE void unjoined(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, end_soon, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

static NOINLINE void waiting_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, MEBIBYTE) == 0);
    CHECK(pthread_create(&thread, &attributes, use_stack, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

static NOINLINE void deep_stack(size_t mebibytes)
{
    char buffer[mebibytes * MEBIBYTE];

    fill(buffer, sizeof buffer);
}

/* ---- Huge pages */

static NOINLINE void sparse_huge(void)
{
    char *memory = MAP(2 * HUGE_PAGE);

    CHECK(memory != MAP_FAILED && madvise(memory, 2 * HUGE_PAGE, MADV_HUGEPAGE) == 0);
    fill(memory + -(size_t)memory % HUGE_PAGE, 100);
}

static void *allocate_a_little(void *unused)
{
    fill(malloc(20000), 20000);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static NOINLINE void new_arena(void)
{
    start_thread(allocate_a_little, NULL);
    pthread_barrier_wait(&barrier);
}

/* ---- Memory from before the attach */

static void touch_older_mapping(size_t mebibytes)
{
    fill(older_mapping, mebibytes * MEBIBYTE);
}

static void touch_older_block(size_t mebibytes)
{
    fill(older_block, mebibytes * MEBIBYTE);
}

static void touch_data(size_t mebibytes)
{
    fill(program_data, mebibytes * MEBIBYTE);
}

static NOINLINE void extend_older(size_t mebibytes)
{
    char *memory =
        mremap(older_mapping, OLDER_SIZE, OLDER_SIZE + mebibytes * MEBIBYTE, MREMAP_MAYMOVE);

    CHECK(memory != MAP_FAILED);
    fill(memory + OLDER_SIZE, mebibytes * MEBIBYTE);
}

static NOINLINE void replace_older(size_t mebibytes)
{
    CHECK(munmap(older_mapping, mebibytes * MEBIBYTE) == 0);
    fill(MAP(mebibytes * MEBIBYTE), mebibytes * MEBIBYTE);
}

/* It must have been touched before. The mapping's other half is touched in its place. */
static void shift_in_older(size_t mebibytes)
{
    CHECK(munmap(older_mapping, mebibytes * MEBIBYTE) == 0);
    fill(older_mapping + OLDER_SIZE / 2, mebibytes * MEBIBYTE);
}

/* The block and the mapping are neighbours, which the kernel lists as one. */
static void resize_older_block(size_t mebibytes)
{
    CHECK(keep(realloc(older_block, OLDER_SIZE - mebibytes * MEBIBYTE)));
}

static void free_older_block(void)
{
    free(older_block);
}

static void use_sbrk(size_t mebibytes)
{
    char *end = (char *)syscall(SYS_brk, 0);

    CHECK((char *)syscall(SYS_brk, end + mebibytes * MEBIBYTE) == end + mebibytes * MEBIBYTE);
    fill(end, mebibytes * MEBIBYTE);
}

/* ---- Many stacks, and children */

/* Each bit of `path` picks one of two calls, so each path has its own stack. */
// NOLINTNEXTLINE(misc-no-recursion)
static NOINLINE void map_by_path(size_t path)
{
    if (path == 1)
        clean_map();
    else if (path % 2)
        map_by_path(path / 2), keep(NULL);
    else
        map_by_path(path / 2), keep(&path);
}

static void map_from_stacks(size_t count)
{
    for (size_t path = 1; path <= count; path++)
        map_by_path(path);
}

static void in_child(void (*work)(size_t), size_t mebibytes)
{
    pid_t child = fork();

    if (child == 0) {
        work(mebibytes);
        _exit(0);
    }
    expect_success(child);
}

static void child_touches_data(size_t mebibytes)
{
    in_child(touch_data, mebibytes);
}

static void make_small_blocks(size_t mebibytes)
{
    for (size_t i = 0; i < mebibytes; i++)
        small_blocks();
}

static void child_allocates(size_t mebibytes)
{
    in_child(make_small_blocks, mebibytes);
}

#define WAY(name)                                                                                  \
    {                                                                                              \
#name, name, NULL                                                                          \
    }
#define SIZED_WAY(name)                                                                            \
    {                                                                                              \
#name, NULL, name                                                                          \
    }

static const struct way {
    const char *name;
    void (*repeated)(void);
    void (*sized)(size_t mebibytes);
} WAYS[] = {
    WAY(leak_map),
    WAY(odd_maps),
    WAY(untouched_map),
    WAY(raw_map),
    WAY(file_map),
    WAY(flood),
    WAY(leak_in_flood),
    WAY(untouched_block),
    WAY(large_block),
    WAY(small_blocks),
    SIZED_WAY(holes),
    WAY(unjoined),
    WAY(waiting_thread),
    SIZED_WAY(deep_stack),
    WAY(sparse_huge),
    WAY(new_arena),
    SIZED_WAY(touch_older_mapping),
    SIZED_WAY(touch_older_block),
    SIZED_WAY(touch_data),
    SIZED_WAY(extend_older),
    SIZED_WAY(replace_older),
    SIZED_WAY(shift_in_older),
    SIZED_WAY(resize_older_block),
    WAY(free_older_block),
    SIZED_WAY(use_sbrk),
    SIZED_WAY(map_from_stacks),
    SIZED_WAY(child_touches_data),
    SIZED_WAY(child_allocates),
};

static void grow(const char *name, size_t count)
{
    const struct way *way = WAYS;

    while (strcmp(way->name, name) != 0)
        CHECK(++way < WAYS + sizeof WAYS / sizeof *WAYS);
    if (way->sized)
        way->sized(count);
    for (size_t i = 0; way->repeated && i < count; i++)
        way->repeated();
}

/* With any argument, the kernel may use huge pages. */
int main(int argc, char **argv)
{
    char line[64];

    (void)argv;
    CHECK(argc > 1 || prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    pthread_barrier_init(&barrier, NULL, 2);
    older_mapping = MAP(OLDER_SIZE);
    older_block = malloc(OLDER_SIZE);
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *count = line;
        const char *name = strsep(&count, " ");

        grow(name, strtoul(count, NULL, 10));
    }
    _exit(0);
}
