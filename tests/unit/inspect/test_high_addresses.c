/* Blocks at the top of the address space, where mmap puts them. */
#include "inspect/graph/block_list.h"
#include "inspect/graph/pointer_scan.h"
#include "tests/unit/unit.h"

#define TOP_BLOCK (ADDRESS_MASK + 1 - (UINT64_C(1) << 30))
#define LARGE_SIZE (UINT64_C(16) << 20)

static struct address_filter filter;
static struct block_list blocks;

static int create(void **state)
{
    (void)state;
    address_filter_init(&filter, &(struct maps){0});
    blocks = EMPTY_BLOCK_LIST;
    block_list_add(&blocks, TOP_BLOCK, 48);
    block_list_add(&blocks, TOP_BLOCK + 64, LARGE_SIZE);
    block_list_index(&blocks, &filter);
    return 0;
}

static int destroy(void **state)
{
    (void)state;
    block_list_release(&blocks);
    address_filter_release(&filter);
    return 0;
}

static void blocks_keep_their_addresses_and_sizes(void **state)
{
    (void)state;
    assert_int_equal(block_list_find(&blocks, TOP_BLOCK + 47), 0);
    assert_int_equal(block_list_find(&blocks, TOP_BLOCK + 48), NO_BLOCK);
    assert_int_equal(block_list_find(&blocks, TOP_BLOCK + LARGE_SIZE), 1);
    assert_int_equal(block_address(&blocks, 0), TOP_BLOCK);
    assert_int_equal(block_size(&blocks, 1), LARGE_SIZE);
}

static void count_pointer(void *count, struct found_pointer pointer)
{
    *(int *)count += pointer.value == TOP_BLOCK;
}

static int count_pointers(uint64_t word)
{
    int count = 0;
    uint64_t words[] = {0, word, 0};
    pointer_scan(&filter, words, COUNT_OF(words), 0, count_pointer, &count);
    return count;
}

static void negative_int_is_no_tagged_pointer(void **state)
{
    (void)state;
    assert_int_equal(count_pointers(TOP_BLOCK), 1);
    assert_int_equal(count_pointers(TOP_BLOCK | UINT64_C(0xff) << 56), 1);
    assert_int_equal(count_pointers(TOP_BLOCK | ~ADDRESS_MASK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_keep_their_addresses_and_sizes),
        cmocka_unit_test(negative_int_is_no_tagged_pointer),
    };
    return cmocka_run_group_tests(tests, create, destroy);
}
