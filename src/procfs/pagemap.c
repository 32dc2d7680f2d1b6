#include "procfs/pagemap.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/file.h"

/* The bits of an entry: see Documentation/admin-guide/mm/pagemap.rst in the kernel. */
#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_GUARD (UINT64_C(1) << 58) /* from 6.15; a guard of 6.13 passes for a page */
#define ENTRY_UFFD_WP (UINT64_C(1) << 57)

/* The PAGEMAP_SCAN ioctl of <linux/fs.h>, which older headers lack. */
enum {
    IS_FILE = 1 << 2,
    IS_PRESENT = 1 << 3,
    IS_SWAPPED = 1 << 4,
    IS_ZERO_PAGE = 1 << 5,
    IS_HUGE = 1 << 6,
};

struct scanned_run {
    uint64_t start, end, categories;
};

struct scan_request {
    uint64_t size, flags, start, end, walk_end, runs, run_count, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};

#define SCAN _IOWR('f', 16, struct scan_request)

/* One scan holds the mmap lock until it has found this many pages. */
#define PAGES_PER_SCAN 16384

void page_sets_release(struct page_sets *sets)
{
    VEC_FREE(&sets->resident);
    VEC_FREE(&sets->anonymous);
    VEC_FREE(&sets->swapped);
    VEC_FREE(&sets->huge);
    *sets = (struct page_sets){0};
}

int pagemap_open(pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void add_run(struct page_sets *sets, struct range run, uint64_t categories)
{
    if (categories & IS_ZERO_PAGE)
        return;
    range_list_add(categories & IS_PRESENT ? &sets->resident : &sets->swapped, run);
    if ((categories & (IS_PRESENT | IS_FILE)) == IS_PRESENT)
        range_list_add(&sets->anonymous, run);
    if ((categories & IS_PRESENT) && (categories & IS_HUGE))
        range_list_add(&sets->huge, run);
}

/* Returns 0 for no page. The kernel also calls these swapped: a guard, userfaultfd's mark where
 * there is no page yet, and a page that is being migrated, as compaction does at any time. */
static uint64_t categories_of(uint64_t entry, bool has_swap)
{
    uint64_t file = entry & ENTRY_FILE ? IS_FILE : 0;
    if (entry & ENTRY_PRESENT)
        return IS_PRESENT | file;
    if (!(entry & ENTRY_SWAPPED) || (entry & ENTRY_GUARD))
        return 0;
    if (has_swap)
        return IS_SWAPPED;
    return entry & ENTRY_UFFD_WP ? 0 : IS_PRESENT | file;
}

/* Returns whether it read any entry. */
static bool add_by_entries(int pagemap, struct range range, bool has_swap, struct page_sets *sets)
{
    uint64_t entries[2048], page = (uint64_t)getpagesize(), at = range.start;
    while (at < range.end) {
        size_t wanted = min_u64(COUNT_OF(entries), (range.end - at) / page) * sizeof *entries;
        ssize_t size = pread(pagemap, entries, wanted, (off_t)(at / page * sizeof *entries));
        if (size < (ssize_t)sizeof *entries)
            break;
        for (size_t i = 0; i < (size_t)size / sizeof *entries; i++, at += page) {
            uint64_t categories = categories_of(entries[i], has_swap);
            if (categories)
                add_run(sets, (struct range){at, at + page}, categories);
        }
    }
    return at > range.start;
}

/* Returns the address up to which it got. */
static uint64_t add_by_scan(int pagemap, struct range range, bool has_swap, struct page_sets *sets)
{
    struct scanned_run runs[256];
    while (range.start < range.end) {
        struct scan_request request = {
            .size = sizeof request,
            .start = range.start,
            .end = range.end,
            .runs = (uintptr_t)runs,
            .run_count = COUNT_OF(runs),
            .max_pages = PAGES_PER_SCAN,
            .any_of = IS_PRESENT | IS_SWAPPED,
            .returned = IS_FILE | IS_PRESENT | IS_SWAPPED | IS_ZERO_PAGE | IS_HUGE,
        };
        int count = ioctl(pagemap, SCAN, &request);
        if (count < 0 || request.walk_end <= range.start)
            break;
        for (int i = 0; i < count; i++) {
            struct range run = {runs[i].start, runs[i].end};
            if (runs[i].categories & IS_PRESENT)
                add_run(sets, run, runs[i].categories);
            else /* asking a scan for guards fails on the kernels that do not know them */
                add_by_entries(pagemap, run, has_swap, sets);
        }
        range.start = request.walk_end;
    }
    return range.start;
}

void pagemap_add_pages(int pagemap, struct range range, bool has_swap, struct page_sets *sets)
{
    range.start = add_by_scan(pagemap, range, has_swap, sets);
    sets->lacks_huge_pages |= add_by_entries(pagemap, range, has_swap, sets);
}

uint64_t pagemap_count_huge_bytes(const struct page_sets *sets, pid_t tid)
{
    static const char *const KEYS[] = {"AnonHugePages:", "ShmemPmdMapped:", "FilePmdMapped:",
                                       "Shared_Hugetlb:", "Private_Hugetlb:"};
    if (!sets->lacks_huge_pages)
        return range_list_overlap(&sets->huge, (struct range){0, UINT64_MAX});
    char *text = procfs_read(NULL, "/proc/%d/smaps_rollup", tid);
    uint64_t bytes = 0;
    for (size_t i = 0; text && i < COUNT_OF(KEYS); i++) {
        const char *line = strstr(text, KEYS[i]);
        bytes += line ? number_at(line + strlen(KEYS[i]), 10) << 10 : 0;
    }
    free(text);
    return bytes;
}
