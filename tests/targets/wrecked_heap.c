/* Overwrites its allocator's structures. For each line "PART SEED" it repairs the last damage,
 * changes a few words of that one of the PARTS, and says "done". While it is damaged, it makes only
 * raw system calls; so link it with -z now. With -DWITH_JEMALLOC it expects jemalloc 5. */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "target.h"

enum {
    KIB = 1024,
    HEAP_SIZE = 64 * KIB * KIB,
    STACK_SIZE = 328 * KIB, /* no other mapping has that size */
    THREADS = 3,
    BLOCKS = 12000,
    MOST_SITES = THREADS * BLOCKS,
    MOST_CHANGES = 32,
};

enum part {
    HEADERS,
    LINKS,
    TCACHES,
    ARENAS,
    HEAPS,
    MAPPED,
    THREAD_LISTS,
    EDATA,
    RTREE,
    ROOTS
};

static struct {
    const char *name;
    size_t count;
    struct site {
        uintptr_t *words;
        size_t length;
    } sites[MOST_SITES];
} PARTS[] = {
    {.name = "headers"}, {.name = "links"},  {.name = "tcaches"}, {.name = "arenas"},
    {.name = "heaps"},   {.name = "mapped"}, {.name = "threads"}, {.name = "edata"},
    {.name = "rtree"},   {.name = "roots"},
};

static struct change {
    uintptr_t *word, was;
} changes[MOST_CHANGES];

static size_t change_count;
static void *blocks[THREADS][BLOCKS];
static pthread_barrier_t filled;
static uint64_t random_state;

static uint64_t random_below(uint64_t limit)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 33) % limit;
}

static void add_site(enum part part, void *base, long offset, size_t size)
{
    if (PARTS[part].count < MOST_SITES)
        PARTS[part].sites[PARTS[part].count++] =
            (struct site){(uintptr_t *)((char *)base + offset), size / sizeof(uintptr_t)};
}

static void *pointer_at(void *base, long offset)
{
    return *(void **)((char *)base + offset);
}

/* Its head, its links and its id, where it says that its stack is, and its DTV. */
static void add_control_block(void *self)
{
    add_site(THREAD_LISTS, self, 0, 24);
    add_site(THREAD_LISTS, self, 704, 24);
    add_site(THREAD_LISTS, self, 1664, 48);
    add_site(THREAD_LISTS, pointer_at(self, 704), 0, 16);
    add_site(THREAD_LISTS, pointer_at(self, 8), -16, 64);
}

#ifdef WITH_JEMALLOC
/* jemalloc's structures have no names, so each is known by its pointer to the one before. */
static uintptr_t lowest, highest;
static uintptr_t median; /* it lies in a real structure, whereas the lowest may be a stray copy */

static void set_span(enum part part)
{
    lowest = UINTPTR_MAX;
    highest = 0;
    median = (uintptr_t)PARTS[part].sites[PARTS[part].count / 2].words;
    for (size_t i = 0; i < PARTS[part].count; i++) {
        uintptr_t address = (uintptr_t)PARTS[part].sites[i].words;

        lowest = address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
    }
}

static void try_word(enum part part, uintptr_t *word)
{
    uintptr_t address = *word << 16 >> 16;
    bool is_inside = address >= lowest && address <= highest;

    if (part == EDATA && is_inside && (uintptr_t)word % 64 == 8 && *word % PAGE == 0)
        add_site(EDATA, word, -8, 128);
    if (part == RTREE && is_inside && address != *word)
        add_site(RTREE, word, 0, 8);
    if (part == ROOTS && *word % 64 == 0 && median - *word < 2L * KIB * KIB)
        add_site(ROOTS, word, 0, 8);
}

static void find_sites(enum part part, enum part pointed_to)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];

    set_span(pointed_to);
    while (fgets(line, sizeof line, maps)) {
        char *page, *end, permissions[5];
        unsigned char is_resident;

        CHECK(sscanf(line, "%p-%p %4s", (void **)&page, (void **)&end, permissions) == 3);
        if (strcmp(permissions, "rw-p") != 0 || strstr(line, "[stack]") || page < (char *)sbrk(0))
            continue;
        for (; page < end; page += PAGE) {
            CHECK(mincore(page, PAGE, &is_resident) == 0);
            for (size_t at = 0; is_resident & 1 && at < PAGE; at += sizeof(uintptr_t))
                try_word(part, (uintptr_t *)(page + at));
        }
    }
    fclose(maps);
}

static void find_structures(void)
{
    find_sites(EDATA, HEADERS);
    find_sites(RTREE, EDATA);
    find_sites(ROOTS, RTREE);
}
#else
static void *heap_of(void *block)
{
    return (char *)block - (uintptr_t)block % HEAP_SIZE;
}

/* Of an arena, the fastbins and the top, and from the last bin on. Its link leads to the next. */
static void find_structures(void)
{
    void *first = pointer_at(heap_of(blocks[1][1]), 0), *arena = first;

    do {
        add_site(ARENAS, arena, 0, 112);
        add_site(ARENAS, arena, 2128, 72);
    } while ((arena = pointer_at(arena, 2160)) != first);
    for (int thread = 1; thread < THREADS; thread++)
        add_site(HEAPS, heap_of(blocks[thread][1]), 0, 32);
    add_site(HEAPS, heap_of(blocks[1][BLOCKS - 1]), 0, 32);
}
#endif

/* One thread outgrows its first heap, and each has some blocks that are mapped. */
static size_t size_of(void **own, size_t i)
{
    if (i % 4000 == 10)
        return 200L * KIB;
    return own == blocks[1] && i > BLOCKS - 800 ? 100L * KIB : 1 + random_below(300);
}

static void fill(void **own)
{
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t size = size_of(own, i);

        own[i] = size < KIB ? memset(malloc(size), 'a', size) : malloc(size);
        add_site(size == 200L * KIB ? MAPPED : HEADERS, own[i], -16, 16);
    }
    add_site(TCACHES, own[0], -0x290, 0x120); /* the counts, and the lists that are in use */
    for (size_t i = 25; i < BLOCKS; i += 25) {
        add_site(LINKS, own[i], 0, 16);
        free(own[i]);
        own[i] = NULL;
    }
    add_control_block(__builtin_thread_pointer());
}

static void *fill_and_wait(void *own)
{
    fill(own);
    pthread_barrier_wait(&filled);
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return NULL;
}

static struct site random_site(size_t part)
{
    return PARTS[part].sites[random_below(PARTS[part].count)];
}

/* Pointers into the same part make cycles. A link of a free list has them XORed with its page. */
static uintptr_t wrong_value(size_t part, const uintptr_t *word)
{
    uintptr_t address = (uintptr_t)word, other = (uintptr_t)random_site(part).words;
    uintptr_t values[] = {
        0,
        UINTPTR_MAX,
        random_state,
        *word ^ (uintptr_t)1 << random_below(64),
        *word ^ (uintptr_t)1 << random_below(16),
        *word + PAGE * (1 + random_below(8)),
        other,
        address - address % 64,
        address ^ address >> 12,
        (address - 16) ^ address >> 12,
    };

    return values[random_below(sizeof values / sizeof *values)];
}

static void damage(char *line)
{
    char *seed = strchr(line, ' ');
    size_t part = 0;

    CHECK(seed);
    *seed++ = '\0';
    while (strcmp(PARTS[part].name, line) != 0)
        CHECK(++part < sizeof PARTS / sizeof *PARTS);
    CHECK(PARTS[part].count > 0);
    random_state = strtoull(seed, NULL, 10) * 0x9e3779b97f4a7c15;
    for (size_t count = (size_t)1 << random_below(6); change_count < count; change_count++) {
        struct site site = random_site(part);
        uintptr_t *word = site.words + random_below(site.length);

        changes[change_count] = (struct change){word, *word};
        *word = wrong_value(part, word);
    }
}

static void repair(void)
{
    for (; change_count > 0; change_count--)
        *changes[change_count - 1].word = changes[change_count - 1].was;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    char line[64];

    pthread_barrier_init(&filled, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    fill(blocks[0]);
    for (int i = 1; i < THREADS; i++) {
        CHECK(pthread_create(&thread, &attributes, fill_and_wait, blocks[i]) == 0);
        pthread_barrier_wait(&filled);
    }
    find_structures();
    say("ready");
    while (read_line(line, sizeof line)) {
        damage(line);
        syscall(SYS_write, STDOUT_FILENO, "done\n", 5);
        while (syscall(SYS_ppoll, &(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, NULL, NULL, 0) != 1)
            continue;
        repair();
    }
    return 0;
}
