#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/failure.h" /* before cmocka makes fail a macro */
#include "procfs/maps_range.h"
#include "tests/unit/unit.h"

static struct maps parse(const char *text)
{
    struct maps maps = {0};
    maps_parse(xstring(text), &maps);
    return maps;
}

static void test_every_field_is_parsed(void **state)
{
    (void)state;
    struct maps maps = parse("7f00-8f00 r-xp 0002a000 103:1f 5000000000    /lib/libc.so.6\n"
                             "ffffffffff600000-ffffffffff601000 -w-s 00000000 00:00 0 \n");
    assert_int_equal(maps.mappings.count, 2);
    const struct mapping *file = &maps.mappings.items[0], *anonymous = file + 1;
    assert_int_equal(file->range.start, 0x7f00);
    assert_int_equal(file->range.end, 0x8f00);
    assert_int_equal(file->offset, 0x2a000);
    assert_int_equal(file->device, makedev(0x103, 0x1f));
    assert_int_equal(file->inode, 5000000000);
    assert_true(file->readable && file->executable && !file->writable && !file->shared);
    assert_string_equal(file->path, "/lib/libc.so.6");
    assert_int_equal(anonymous->range.start, 0xffffffffff600000);
    assert_true(anonymous->writable && anonymous->shared && !anonymous->readable);
    assert_string_equal(anonymous->path, "");
    maps_release(&maps);
}

static void test_malformed_lines_are_skipped(void **state)
{
    (void)state;
    struct maps maps = parse("nonsense\n\n1-2\n1-2 r\n1-2 r--p\n1-2 r--p 0 00\n3-4 r--p 0 0:0 0");
    assert_int_equal(maps.mappings.count, 1);
    assert_int_equal(maps.mappings.items[0].range.start, 3);
    maps_release(&maps);
}

static void test_later_line_wins_where_lines_overlap(void **state)
{
    (void)state;
    struct maps maps = parse("10-30 r--p 0 0:0 0 a\n30-40 r--p 0 0:0 0 b\n20-50 r--p 0 0:0 0 c\n");
    assert_int_equal(maps.mappings.count, 2);
    assert_string_equal(maps_find(&maps, 0x1f)->path, "a");
    assert_string_equal(maps_find(&maps, 0x20)->path, "c");
    assert_null(maps_find(&maps, 0xf));
    assert_null(maps_find(&maps, 0x50));
    maps_release(&maps);
}

static void test_odd_path_is_kept_and_deletion_is_seen(void **state)
{
    (void)state;
    char path[] = "/tmp/a  b (deleted)\nc XXXXXX";
    int fd = mkstemp(path);
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    struct maps maps = {0};
    for (int deleted = 0; deleted < 2; deleted++) {
        assert_int_equal(maps_read(getpid(), &maps), 0);
        unlink(path);
        const struct mapping *mapping = maps_find(&maps, (uint64_t)page);
        assert_string_equal(mapping->path, path);
        assert_int_equal(mapping->deleted, deleted);
    }
    maps_release(&maps);
    munmap(page, 1);
    close(fd);
}

static void test_each_of_thousands_of_mappings_is_found(void **state)
{
    (void)state;
    const size_t count = 5000, page = (size_t)getpagesize();
    char *start = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 1; i < count; i += 2)
        assert_int_equal(mprotect(start + i * page, page, PROT_READ), 0);
    struct maps maps = {0};
    assert_int_equal(maps_read(getpid(), &maps), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(maps_find(&maps, (uint64_t)(start + i * page))->readable, i % 2);
    maps_release(&maps);
    munmap(start, count * page);
}

static void assert_same_mapping(const struct mapping *a, const struct mapping *b)
{
    assert_memory_equal(&a->range, &b->range, sizeof a->range);
    assert_true(a->offset == b->offset && a->device == b->device && a->inode == b->inode);
    assert_true(a->readable == b->readable && a->writable == b->writable &&
                a->executable == b->executable && a->shared == b->shared);
    assert_int_equal(a->deleted, b->deleted);
    assert_string_equal(a->path, b->path);
}

/* Without a handle the text is read, as on a kernel that has no queries. */
static void test_range_has_what_the_whole_list_has_there(void **state)
{
    (void)state;
    const size_t page = (size_t)getpagesize();
    char path[] = "/tmp/a  b\nc XXXXXX";
    int fd = mkstemp(path);
    unlink(path);
    char *start = mmap(NULL, 6 * page, PROT_NONE, MAP_PRIVATE, fd, 0);
    assert_int_equal(mprotect(start + page, page, PROT_READ | PROT_WRITE), 0);
    assert_ptr_equal(mmap(start + 2 * page, page, PROT_READ | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
                     start + 2 * page);
    assert_ptr_equal(mmap(start + 4 * page, page, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0),
                     start + 4 * page);
    struct maps all = {0}, some = {0};
    assert_int_equal(maps_read(getpid(), &all), 0);
    struct memory_handle handles[] = {memory_handle_open(getpid()), NO_MEMORY_HANDLE};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        struct range range = {(uint64_t)start + page + 1, (uint64_t)start + 5 * page};
        assert_true(maps_read_range(&handles[i], getpid(), range, &some));
        assert_int_equal(some.mappings.count, 4);
        for (size_t j = 0; j < some.mappings.count; j++)
            assert_same_mapping(&some.mappings.items[j], maps_find(&all, range.start + j * page));
        maps_release(&some);
        assert_true(maps_read_range(&handles[i], getpid(), (struct range){0, page}, &some));
        assert_int_equal(some.mappings.count, 0);
        maps_release(&some);
        memory_handle_close(&handles[i]);
    }
    maps_release(&all);
    munmap(start, 6 * page);
    close(fd);
}

static void test_missing_process_has_no_mappings(void **state)
{
    (void)state;
    struct maps maps = {0};
    assert_int_equal(maps_read(INT_MAX, &maps), -ESRCH);
    assert_null(maps_find(&maps, 0));
    assert_false(maps_read_range(&NO_MEMORY_HANDLE, INT_MAX, (struct range){0, 1}, &maps));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_field_is_parsed),
        cmocka_unit_test(test_malformed_lines_are_skipped),
        cmocka_unit_test(test_later_line_wins_where_lines_overlap),
        cmocka_unit_test(test_odd_path_is_kept_and_deletion_is_seen),
        cmocka_unit_test(test_each_of_thousands_of_mappings_is_found),
        cmocka_unit_test(test_range_has_what_the_whole_list_has_there),
        cmocka_unit_test(test_missing_process_has_no_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
