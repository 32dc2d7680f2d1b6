/* Relocates the entry of every function that real allocators export, and compares objdump's
 * disassembly of each detour with that of the displaced bytes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/code.h"
#include "objdump.h"

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"
#define LOAD_BIAS UINT64_C(0x7f0000000000)
#define DETOUR_ADDRESS (LOAD_BIAS - 0x12345)
#define WINDOW 64

static const char *const MALLOC_FAMILY[] = {
    "malloc",        "calloc",   "realloc", "reallocarray", "posix_memalign",
    "aligned_alloc", "memalign", "valloc",  "pvalloc",      "free",
};

struct relocated {
    const char *name;
    struct detour detour;
    size_t original_at, detour_at; /* in the batch's bytes */
};

struct batch {
    size_t length;
    VEC(struct relocated) relocated;
    VEC(uint8_t) bytes;
    size_t refused, family;
    char family_refused[256]; /* names, each followed by a space */
};

static size_t append(struct batch *batch, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(&batch->bytes, bytes[i]);
    return batch->bytes.count - size;
}

static bool in_malloc_family(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(MALLOC_FAMILY); i++) {
        if (strcmp(name, MALLOC_FAMILY[i]) == 0)
            return true;
    }
    return false;
}

static void relocate(struct batch *batch, const char *name, struct code code)
{
    struct relocated one = {.name = name};
    struct failure why = {0};
    int result = detour_build(code, batch->length, DETOUR_ADDRESS, &one.detour, &why);
    batch->family += in_malloc_family(name);
    if (result == 0) {
        one.original_at = append(batch, code.bytes, one.detour.displaced);
        one.detour_at = append(batch, one.detour.bytes, one.detour.size);
        VEC_PUSH(&batch->relocated, one);
        return;
    }
    assert_int_equal(result, -ENOTSUP);
    assert_true(strlen(why.cause) > 0);
    batch->refused++;
    if (in_malloc_family(name)) {
        size_t used = strlen(batch->family_refused);
        snprintf(batch->family_refused + used, sizeof batch->family_refused - used, "%s ", name);
        print_message("%s: %s\n", name, why.cause);
    }
}

static void relocate_exports(struct batch *batch, const uint8_t *file)
{
    const Elf64_Ehdr *header = (const void *)file;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const char *names = (const char *)file + sections[table->sh_link].sh_offset;
    const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);

    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        int type = ELF64_ST_TYPE(symbols[i].st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbols[i].st_shndx == SHN_UNDEF)
            continue;
        const Elf64_Shdr *text = &sections[symbols[i].st_shndx];
        uint64_t at = symbols[i].st_value - text->sh_addr;
        relocate(batch, names + symbols[i].st_name,
                 (struct code){LOAD_BIAS + symbols[i].st_value, file + text->sh_offset + at,
                               min_u64(WINDOW, text->sh_size - at)});
    }
}

#define EXPECT(one, condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: not %s", (one)->name, #condition);                                       \
    } while (0)

static bool falls_through(const char *text)
{
    return !strstr(text, "jmp") && !strstr(text, "ret");
}

static bool is_padding(const char *text)
{
    return strstr(text, "nop") || strcmp(text, "xchg   ax,ax") == 0 || strcmp(text, "int3") == 0;
}

/* Compares one function's displaced instructions with its detour. `old` is the function's first
 * line in objdump's listing. Returns the next function's first line. */
static const struct listed *compare(const struct relocated *one, const struct listed *old)
{
    const struct detour *detour = &one->detour;
    uint64_t old_base = detour->entry - one->original_at,
             new_base = detour->address - one->detour_at;
    const struct listed *end = old;
    while (end->offset < one->detour_at)
        end++;
    EXPECT(one, old->offset == one->original_at && end->offset == one->detour_at);

    const struct listed *new = end;
    const struct detour_point *point = detour->points;
    bool goes_on = true;
    for (; old < end && goes_on; old++, new ++, point++) {
        EXPECT(one, strcmp(old->text, new->text) == 0 && !strstr(old->text, "call"));
        EXPECT(one, !old->is_relative || old_base + old->target == new_base + new->target);
        EXPECT(one, point->original == old_base + old->offset);
        EXPECT(one, point->moved == new_base + new->offset);
        goes_on = falls_through(old->text);
    }
    for (; old < end; old++)
        EXPECT(one, is_padding(old->text));
    if (goes_on) {
        EXPECT(one, strncmp(new->text, "jmp ", 4) == 0 && new->is_relative);
        EXPECT(one, new_base + new->target == detour->entry + detour->displaced);
        new ++;
    }
    EXPECT(one, new->offset == one->detour_at + detour->size);
    return new;
}

static void check_library(const char *path, size_t length, const char *family_refused)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) != 0)
        fail_msg("%s is missing: run contrib/install-deps.sh test", path);
    void *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    assert_ptr_not_equal(file, MAP_FAILED);

    struct batch batch = {.length = length};
    relocate_exports(&batch, file);
    listing lines = objdump(batch.bytes.items, batch.bytes.count);
    VEC_PUSH(&lines, {.offset = batch.bytes.count});
    const struct listed *line = lines.items;
    VEC_EACH (one, &batch.relocated) {
        EXPECT(one, one->detour.displaced >= length);
        line = compare(one, line);
    }

    print_message("%zu bytes: %zu relocated, %zu refused\n", length, batch.relocated.count,
                  batch.refused);
    assert_true(batch.refused * 10 < batch.relocated.count);
    assert_true(batch.family >= 8);
    assert_string_equal(batch.family_refused, family_refused);
    VEC_FREE(&lines);
    VEC_FREE(&batch.bytes);
    VEC_FREE(&batch.relocated);
    munmap(file, (size_t)status.st_size);
    close(fd);
}

static void test_libc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library(LIBRARIES "libc.so.6", 2, "");
    check_library(LIBRARIES "libc.so.6", 5, "");
}

static void test_jemalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library(LIBRARIES "libjemalloc.so.2", 2, "");
    check_library(LIBRARIES "libjemalloc.so.2", 5, "");
}

static void test_tcmalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library(LIBRARIES "libtcmalloc_minimal.so.4", 2, "");
    check_library(LIBRARIES "libtcmalloc_minimal.so.4", 5, "");
    check_library(LIBRARIES "libtcmalloc.so.4", 2, "");
    check_library(LIBRARIES "libtcmalloc.so.4", 5, "");
}

static void test_mimalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library(LIBRARIES "libmimalloc.so.2", 2, "");
    check_library(LIBRARIES "libmimalloc.so.2", 5, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_jemalloc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_tcmalloc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_mimalloc_entries_are_relocated_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
