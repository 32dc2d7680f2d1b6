#include <stdlib.h>

#include "base/alloc.h"
#include "base/reserve.h"
#include "tests/unit/unit.h"

/* The reserve stays open, so one test takes it from the start until it is spent. */
static void test_blocks_keep_their_contents_from_heap_to_reserve_and_back(void **state)
{
    (void)state;
    static char *volatile on_heap[2]; /* never freed, and the leak checker must find them */
    assert_null(reserve_take(16, 1, 1));
    on_heap[0] = xstring("kept");

    reserve_open();
    char *grown = xreallocarray(on_heap[0], 100, 1);
    assert_string_equal(grown, "kept");
    assert_int_equal(reserve_size_of(grown), 100);
    assert_string_equal(xformat("%s %d", grown, 12), "kept 12");
    assert_int_equal((uintptr_t)xzalloc_aligned(4096, 1) % 4096, 0);
    free(xstring("ignored"));
    assert_null(reserve_take(16, SIZE_MAX, 2));

    while (reserve_take(16, 1, 100))
        continue;
    on_heap[1] = xreallocarray(grown, 200, 1);
    assert_string_equal(on_heap[1], "kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blocks_keep_their_contents_from_heap_to_reserve_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
