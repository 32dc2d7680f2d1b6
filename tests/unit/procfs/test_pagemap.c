/* A file of made-up entries stands in for /proc/PID/pagemap where the kernel's state is fleeting.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "procfs/pagemap.h"

#include "tests/unit/unit.h"

#define BIT(number) (UINT64_C(1) << (number))
#define PRESENT BIT(63)
#define SWAPPED BIT(62)
#define OF_FILE BIT(61)
#define GUARD BIT(58)
#define UFFD_WP BIT(57)

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* Draws the first pages from `start`: Anonymous, File, Swapped, or a dot for none. */
static void assert_pages(int pagemap, uint64_t start, bool has_swap, const char *expected)
{
    uint64_t page = (uint64_t)getpagesize();
    size_t count = strlen(expected);
    struct page_sets sets = {0};
    pagemap_add_pages(pagemap, (struct range){start, start + count * page}, has_swap, &sets);
    char drawn[16] = "";
    for (size_t i = 0; i < count; i++) {
        uint64_t at = start + i * page;
        drawn[i] = *(range_list_has(&sets.anonymous, at)  ? "A"
                     : range_list_has(&sets.resident, at) ? "F"
                     : range_list_has(&sets.swapped, at)  ? "S"
                                                          : ".");
    }
    page_sets_release(&sets);
    assert_string_equal(drawn, expected);
}

static void test_migrating_pages_are_resident_and_markers_are_no_pages(void **state)
{
    (void)state;
    const uint64_t entries[] = {
        PRESENT,         PRESENT | OF_FILE, 0, SWAPPED, SWAPPED | OF_FILE,
        SWAPPED | GUARD, SWAPPED | UFFD_WP,
    };
    int file = memfd_create("pagemap", 0);
    assert_int_equal(write(file, entries, sizeof entries), sizeof entries);
    assert_pages(file, 0, false, "AF.AF..");
    assert_pages(file, 0, true, "AF.SS.S");
    close(file);
}

/* A kernel without guard regions gives the same picture, since the page is never touched. */
static void test_guard_of_a_real_process_is_not_in_swap(void **state)
{
    (void)state;
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    madvise(pages + page, page, MADV_GUARD_INSTALL);
    pages[0] = pages[2 * page] = 1;
    int pagemap = pagemap_open(getpid());
    uint64_t entry;
    off_t offset = (off_t)(((uintptr_t)pages / page + 1) * sizeof entry);
    assert_int_equal(pread(pagemap, &entry, sizeof entry, offset), sizeof entry);
    bool is_unmarked = (entry & (SWAPPED | GUARD)) == SWAPPED; /* as in Linux 6.13 */
    assert_pages(pagemap, (uintptr_t)pages, false, is_unmarked ? "AAA" : "A.A");
    assert_pages(pagemap, (uintptr_t)pages, true, is_unmarked ? "ASA" : "A.A");
    close(pagemap);
    munmap(pages, 3 * page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_migrating_pages_are_resident_and_markers_are_no_pages),
        cmocka_unit_test(test_guard_of_a_real_process_is_not_in_swap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
