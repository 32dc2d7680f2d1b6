/* Calls on mappings that are reported in another order than the kernel made them in. */
#include <linux/mman.h>

#include "base/page.h"
#include "heap/range_table.h"
#include "tests/unit/unit.h"

#define PAGES(first, end) ((struct range){(first)*page_size(), (end)*page_size()})

enum {
    FIRST = 1,
    SECOND,
    EXTENSION,
    UNKNOWN,
};

static struct range_table *table;
static uint64_t serial, dropped;

static void count_dropped(void *context, struct piece piece)
{
    (void)context;
    dropped += range_size(piece.range) / page_size();
}

static int create(void **state)
{
    (void)state;
    table = range_table_create(count_dropped, NULL);
    serial = dropped = 0;
    return 0;
}

static int destroy(void **state)
{
    (void)state;
    range_table_destroy(table);
    return 0;
}

static uint64_t apply(struct mapping_call call, uint64_t owner)
{
    call.serial = ++serial;
    range_table_apply(table, &call, &(struct piece_tag){.owner = owner},
                      &(struct piece_tag){.owner = UNKNOWN});
    return serial;
}

static void map(struct range range, uint64_t owner)
{
    apply((struct mapping_call){MAPPING_MAP, .new = range}, owner);
}

static uint64_t begin_remap(struct range old)
{
    return apply((struct mapping_call){MAPPING_BEGIN_REMAP, .old = old}, 0);
}

/* `expected` has the owner of each page from 0 on, as a digit, or a dot. */
static void assert_pages(const char *expected)
{
    char found[] = "................";
    piece_list pieces = range_table_list(table);
    VEC_EACH (piece, &pieces) {
        for (uint64_t page = piece->range.start / page_size();
             page < piece->range.end / page_size(); page++) {
            assert_int_equal(found[page], '.');
            found[page] = (char)('0' + piece->tag.owner);
        }
    }
    VEC_FREE(&pieces);
    assert_string_equal(found, expected);
}

static void late_unmap_spares_the_mapping_that_took_its_place(void **state)
{
    (void)state;
    map(PAGES(1, 9), FIRST);
    uint64_t began = serial;
    map(PAGES(3, 5), SECOND);
    apply((struct mapping_call){MAPPING_UNMAP, .began = began, .old = PAGES(2, 8)}, 0);
    assert_pages(".1.22...1.......");
    assert_int_equal(dropped, 6);
}

static void late_remap_keeps_the_owner_of_a_place_that_was_taken(void **state)
{
    (void)state;
    map(PAGES(2, 4), FIRST);
    uint64_t began = begin_remap(PAGES(1, 4));
    assert_pages("..11............");
    map(PAGES(1, 3), SECOND);
    apply((struct mapping_call){MAPPING_REMAP, 0, began, PAGES(8, 13), .old = PAGES(1, 4)},
          EXTENSION);
    assert_pages(".22.....41133...");
    assert_int_equal(dropped, 0);
}

static void remap_that_fails_or_shrinks_or_keeps_the_old_place(void **state)
{
    (void)state;
    struct mapping_call call = {MAPPING_FAILED_REMAP, .old = PAGES(1, 5)};
    map(call.old, FIRST);
    call.began = begin_remap(call.old);
    apply(call, EXTENSION);
    assert_pages(".1111...........");

    call = (struct mapping_call){MAPPING_REMAP, 0, begin_remap(call.old), PAGES(1, 3),
                                 .old = call.old};
    apply(call, EXTENSION);
    assert_pages(".11.............");
    assert_int_equal(dropped, 2);

    apply((struct mapping_call){MAPPING_REMAP, 0, begin_remap(call.new), PAGES(8, 10), call.new,
                                .flags = MREMAP_MAYMOVE | MREMAP_DONTUNMAP},
          EXTENSION);
    assert_pages(".11.....11......");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)
    const struct CMUnitTest tests[] = {
        TEST(late_unmap_spares_the_mapping_that_took_its_place),
        TEST(late_remap_keeps_the_owner_of_a_place_that_was_taken),
        TEST(remap_that_fails_or_shrinks_or_keeps_the_old_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
