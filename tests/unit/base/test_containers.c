#include "base/hash.h"
#include "base/intern.h"

#include "tests/unit/unit.h"

static void test_map_agrees_with_an_array_under_random_changes(void **state)
{
    (void)state;
    uint64_t model[500] = {0}, random = 1;
    size_t count = 0;
    struct map map = MAP_OF(uint64_t);
    for (uint64_t step = 1; step <= 100000; step++) {
        uint64_t key = 1 + random_next(&random) % (COUNT_OF(model) - 1);
        if (random_next(&random) % 3) {
            uint64_t *value = map_insert(&map, key);
            assert_int_equal(*value, model[key]);
            count += !model[key];
            *value = model[key] = step;
        } else {
            uint64_t removed = 0;
            assert_int_equal(map_remove(&map, key, &removed), model[key] != 0);
            assert_int_equal(removed, model[key]);
            assert_null(map_find(&map, key));
            count -= model[key] != 0;
            model[key] = 0;
        }
        assert_int_equal(map.count, count);
    }
    MAP_EACH (slot, &map) {
        assert_int_equal(*(uint64_t *)map_value_at(&map, slot), model[map.keys[slot]]);
        count--;
    }
    assert_int_equal(count, 0);
    map_clear(&map);
}

static void test_map_does_not_grow_with_keys_that_come_and_go(void **state)
{
    (void)state;
    struct map map = MAP_OF(int);
    for (uint64_t key = 1; key < 10000; key++) {
        map_insert(&map, key);
        assert_true(map_remove(&map, key, NULL));
    }
    assert_in_range(map.capacity, 1, 16);
    map_clear(&map);
}

static void test_cleared_map_is_empty_and_usable(void **state)
{
    (void)state;
    struct map map = MAP_OF(int);
    *(int *)map_insert(&map, 5) = 1;
    map_clear(&map);
    assert_null(map_find(&map, 5));
    assert_int_equal(*(int *)map_insert(&map, 5), 0);
    map_clear(&map);
}

static void test_intern_numbers_strings_in_order_of_first_sight(void **state)
{
    (void)state;
    struct intern table = {0};
    size_t number;
    assert_false(intern_find(&table, "a", 1, &number));
    assert_int_equal(intern_add(&table, "a", 1), 0);
    assert_int_equal(intern_add(&table, NULL, 0), 1);
    assert_int_equal(intern_add(&table, "a\0", 2), 2);
    assert_int_equal(intern_add(&table, "ab", 1), 0);
    assert_true(intern_find(&table, "", 0, &number));
    assert_int_equal(number, 1);
    intern_clear(&table);
}

static void test_hash_depends_on_every_byte_and_on_the_order_of_words(void **state)
{
    (void)state;
    char bytes[27] = {0};
    uint64_t of_zeros = hash_bytes(bytes, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = 1;
        assert_int_not_equal(hash_bytes(bytes, sizeof bytes), of_zeros);
        bytes[i] = 0;
    }
    const uint64_t rising[] = {1, 2}, falling[] = {2, 1};
    assert_int_not_equal(hash_bytes(rising, sizeof rising), hash_bytes(falling, sizeof falling));
}

static void test_intern_keeps_strings_with_one_hash_apart(void **state)
{
    (void)state;
    struct intern table = {0};
    /* The hash adds the size to the first word. */
    assert_int_equal(hash_bytes("\2", 1), hash_bytes("\1\0", 2));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(intern_add(&table, "\2", 1), 0);
        assert_int_equal(intern_add(&table, "\1\0", 2), 1);
    }
    intern_clear(&table);
}

static void test_interned_bytes_never_move(void **state)
{
    (void)state;
    struct intern table = {0};
    intern_add(&table, "first", 5);
    const char *first = table.entries.items[0].bytes;
    for (size_t i = 1; i < 1000; i++)
        assert_int_equal(intern_add(&table, &i, sizeof i), i);
    assert_ptr_equal(table.entries.items[0].bytes, first);
    assert_string_equal(first, "first");
    intern_clear(&table);
}

static void test_vec_keeps_its_order_as_it_grows(void **state)
{
    (void)state;
    VEC(int) numbers = {0};
    for (int i = 0; i < 100; i++)
        assert_int_equal(*VEC_PUSH(&numbers, i), i);
    int expected = 0;
    VEC_EACH (number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, 100);
    VEC_FREE(&numbers);
    assert_int_equal(numbers.count, 0);
}

static void test_vec_removes_only_a_value_that_it_holds(void **state)
{
    (void)state;
    VEC(int) numbers = {0};
    for (int i = 1; i <= 3; i++)
        VEC_PUSH(&numbers, i);
    VEC_REMOVE(&numbers, 9);
    VEC_REMOVE(&numbers, 1);
    assert_int_equal(numbers.count, 2);
    assert_memory_equal(numbers.items, ((int[]){3, 2}), 2 * sizeof(int));
    VEC_FREE(&numbers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_map_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(test_map_does_not_grow_with_keys_that_come_and_go),
        cmocka_unit_test(test_cleared_map_is_empty_and_usable),
        cmocka_unit_test(test_intern_numbers_strings_in_order_of_first_sight),
        cmocka_unit_test(test_hash_depends_on_every_byte_and_on_the_order_of_words),
        cmocka_unit_test(test_intern_keeps_strings_with_one_hash_apart),
        cmocka_unit_test(test_interned_bytes_never_move),
        cmocka_unit_test(test_vec_keeps_its_order_as_it_grows),
        cmocka_unit_test(test_vec_removes_only_a_value_that_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
