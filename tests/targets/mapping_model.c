/* mapping_model SEED: for a line "COUNT", each of four threads makes so many random calls of mmap,
 * munmap and mremap, of which some fail. The threads keep a model of who mapped each page, and
 * whether it was touched. The target then says "SITE MAPPED TOUCHED", in bytes, for each site.
 *
 * Every mapping has MAP_NORESERVE, by which smaps tells them from all others. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workers.h"

enum {
    THREADS = 4,
    RUNS = 64,
    MOST_PAGES = 24,
    ACCESS = PROT_READ | PROT_WRITE,
    FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

enum site {
    OLDER,
    MAP_FIRST,
    MAP_SECOND,
    MAP_OVER,
    REMAP,
    SITES,
};

static const char *const NAMES[SITES] = {"older", "map_first", "map_second", "map_over", "remap"};

/* Adjacent pages that are all mapped. */
struct run {
    char *start;
    size_t count;
    struct page {
        enum site site;
        bool touched;
    } pages[MOST_PAGES];
};

static struct mapper {
    unsigned seed;
    struct run runs[RUNS];
} mappers[THREADS];

static pthread_barrier_t barrier;
static unsigned long calls;

static NOINLINE char *map_first(size_t size)
{
    return keep(mmap(NULL, size, ACCESS, FLAGS, -1, 0));
}

static NOINLINE char *map_second(size_t size)
{
    return keep(mmap(NULL, size, ACCESS, FLAGS, -1, 0));
}

static NOINLINE char *map_over(char *start, size_t size, int flags)
{
    return keep(mmap(start, size, ACCESS, FLAGS | flags, -1, 0));
}

static NOINLINE char *remap(const struct run *run, size_t size, int flags, char *to)
{
    return keep(mremap(run->start, run->count * PAGE, size, flags, to));
}

static size_t below(struct mapper *mapper, size_t limit)
{
    return (size_t)rand_r(&mapper->seed) % limit;
}

static void set_pages(struct run *run, size_t first, size_t end, enum site site)
{
    for (size_t i = first; i < end; i++)
        run->pages[i] = (struct page){site, false};
}

static void map_run(struct mapper *mapper, struct run *run)
{
    enum site site = below(mapper, 2) ? MAP_FIRST : MAP_SECOND;

    run->count = 1 + below(mapper, MOST_PAGES);
    run->start = (site == MAP_FIRST ? map_first : map_second)(run->count * PAGE);
    CHECK(run->start != MAP_FAILED);
    set_pages(run, 0, run->count, site);
}

/* What lies above the hole becomes `rest`. The length need not be one of whole pages. */
static void unmap_part(struct mapper *mapper, struct run *run, struct run *rest)
{
    size_t first = below(mapper, run->count), end = first + 1 + below(mapper, run->count - first);

    if (rest->count)
        end = run->count;
    CHECK(munmap(run->start + first * PAGE, (end - first) * PAGE - below(mapper, PAGE)) == 0);
    if (!rest->count) {
        rest->start = run->start + end * PAGE;
        rest->count = run->count - end;
        memcpy(rest->pages, run->pages + end, rest->count * sizeof *rest->pages);
    }
    run->count = first;
}

static void replace_part(struct mapper *mapper, struct run *run)
{
    size_t first = below(mapper, run->count), end = first + 1 + below(mapper, run->count - first);
    char *start = run->start + first * PAGE;

    CHECK(map_over(start, (end - first) * PAGE, MAP_FIXED) == start);
    set_pages(run, first, end, MAP_OVER);
}

/* It fails if there is no room, or if the kernel has the run as several mappings. */
static void resize(struct mapper *mapper, struct run *run)
{
    size_t count = 1 + below(mapper, MOST_PAGES);
    char *start = remap(run, count * PAGE, below(mapper, 3) ? MREMAP_MAYMOVE : 0, NULL);

    if (start == MAP_FAILED)
        return;
    set_pages(run, run->count, count, REMAP);
    run->start = start;
    run->count = count;
}

/* Moves the last page of a run over one of another. A longer move could fail halfway. */
static void move_page(struct mapper *mapper, struct run *run, struct run *other)
{
    size_t index = below(mapper, other->count);
    struct run last = {run->start + --run->count * PAGE, .count = 1};
    char *to = other->start + index * PAGE;

    CHECK(remap(&last, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
    other->pages[index] = run->pages[run->count];
}

static void fail(const struct run *run)
{
    CHECK(map_over(run->start, PAGE, MAP_FIXED_NOREPLACE) == MAP_FAILED && errno == EEXIST);
    CHECK(map_first((size_t)1 << 60) == MAP_FAILED && map_second(0) == MAP_FAILED);
    CHECK(munmap(run->start + 1, PAGE) == -1 && munmap(run->start, 0) == -1 && errno == EINVAL);
    CHECK(remap(run, 0, MREMAP_MAYMOVE, NULL) == MAP_FAILED);
}

static void touch(struct run *run, size_t index)
{
    CHECK(run->start[index * PAGE] == run->pages[index].touched);
    run->start[index * PAGE] = 1;
    run->pages[index].touched = true;
}

static void step(struct mapper *mapper)
{
    size_t index = below(mapper, RUNS), choice = below(mapper, 10);
    struct run *run = &mapper->runs[index],
               *other = &mapper->runs[(index + 1 + below(mapper, RUNS - 1)) % RUNS];

    if (!run->count)
        map_run(mapper, run);
    else if (choice < 4)
        unmap_part(mapper, run, other);
    else if (choice < 5)
        replace_part(mapper, run);
    else if (choice < 8)
        resize(mapper, run);
    else if (choice < 9 && other->count)
        move_page(mapper, run, other);
    else
        fail(run);
    for (size_t i = 0; i < run->count / 4; i++)
        touch(run, below(mapper, run->count));
}

static void *work(void *mapper)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        for (unsigned long i = 0; i < calls; i++)
            step(mapper);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void map_older_runs(struct mapper *mapper)
{
    for (struct run *run = mapper->runs; run < mapper->runs + RUNS; run++) {
        map_run(mapper, run);
        set_pages(run, 0, run->count, OLDER);
        for (size_t i = 0; i < run->count; i++)
            touch(run, i);
    }
}

static void say_site(enum site site)
{
    size_t mapped = 0, touched = 0;
    char line[64];

    for (size_t i = 0; i < THREADS * RUNS; i++) {
        const struct run *run = &mappers[i / RUNS].runs[i % RUNS];

        for (const struct page *page = run->pages; page < run->pages + run->count; page++) {
            mapped += page->site == site;
            touched += page->site == site && page->touched;
        }
    }
    snprintf(line, sizeof line, "%s %zu %zu", NAMES[site], mapped * PAGE, touched * PAGE);
    say(line);
}

int main(int argc, char **argv)
{
    char line[32];

    CHECK(argc == 2 && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (unsigned i = 0; i < THREADS; i++) {
        mappers[i].seed = (unsigned)strtoul(argv[1], NULL, 10) * THREADS + i;
        map_older_runs(&mappers[i]);
        start_thread(work, &mappers[i]);
    }
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        calls = strtoul(line, NULL, 10);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        for (enum site site = 0; site < SITES; site++)
            say_site(site);
    }
    _exit(0);
}
