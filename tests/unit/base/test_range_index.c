#include "base/hash.h"
#include "base/range_index.h"
#include "tests/unit/unit.h"

static bool beats(const struct indexed_range *a, const struct indexed_range *b)
{
    if (a->range.start != b->range.start)
        return a->range.start > b->range.start;
    return a->range.end != b->range.end ? a->range.end < b->range.end : a->value < b->value;
}

static void test_innermost_range_wins_however_ranges_overlap(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        struct indexed_range ranges[12];
        size_t count = round % COUNT_OF(ranges);
        struct range_index index = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t start = random_next(&seed) % 16;
            ranges[i] = (struct indexed_range){{start, start + random_next(&seed) % 12}, i};
            range_index_add(&index, ranges[i].range, i);
        }
        range_index_seal(&index);

        for (uint64_t address = 0; address < 30; address++) {
            const struct indexed_range *best = NULL;
            for (size_t i = 0; i < count; i++) {
                if (range_has(ranges[i].range, address) && (!best || beats(&ranges[i], best)))
                    best = &ranges[i];
            }
            uint64_t value;
            assert_int_equal(range_index_find(&index, address, &value), best != NULL);
            if (best)
                assert_int_equal(value, best->value);
        }
        range_index_release(&index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_innermost_range_wins_however_ranges_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
