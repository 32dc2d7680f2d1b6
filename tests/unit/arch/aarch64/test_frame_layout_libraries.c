/* Reads the frame layout after every call in real libraries, and compares it with their CFI. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/frame_layout.h"
#include "tests/unit/arch/library.h"

#define FIRST_PRESERVED 19

struct tally {
    size_t calls, found, incomplete;
};

/* False unless the register is saved at an offset from the CFA, which is the caller's sp. */
static bool saved_at(Dwarf_Frame *frame, int number, int64_t *offset)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 || !count ||
        ops[0].atom != DW_OP_call_frame_cfa)
        return false;
    *offset = count > 1 ? (int64_t)ops[1].number : 0;
    return true;
}

/* A layout may count from sp where the CFI counts from x29, or the other way round. After a call
 * that never returns, the search may run into a part of the function that has saved fewer
 * registers. So a layout may lack some, but none that unwinding needs. */
static void compare(Dwarf_Frame *frame, const struct frame_layout *layout, struct tally *tally)
{
    Dwarf_Op *cfa;
    size_t count;
    int64_t offset = 0;
    assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
    if ((int)cfa->number == layout->base)
        assert_int_equal(layout->caller_sp, cfa->number2);
    assert_true(saved_at(frame, CPU_FRAME_LR, &offset));
    assert_int_equal(layout->return_address - layout->caller_sp, offset);

    uint64_t saved = 0;
    for (int number = FIRST_PRESERVED; number <= CPU_FRAME_FP; number++) {
        saved |= (uint64_t)saved_at(frame, number, &offset) << number;
        if (layout->saved >> number & 1)
            assert_int_equal(layout->offsets[number] - layout->caller_sp, offset);
    }
    assert_int_equal(layout->saved & ~saved, 0);
    assert_int_equal(layout->saved >> CPU_FRAME_FP, saved >> CPU_FRAME_FP);
    tally->found++;
    tally->incomplete += layout->saved != saved;
}

static void check_call(Dwarf_CFI *cfi, struct code text, uint64_t pc, struct tally *tally)
{
    Dwarf_Frame *frame;
    struct frame_layout layout;
    if (dwarf_cfi_addrframe(cfi, pc - 1, &frame) != 0)
        return;
    tally->calls++;
    if (code_read_frame_layout(text, pc, &layout))
        compare(frame, &layout, tally);
    free(frame);
}

static void check_library(const char *name)
{
    struct library library = library_open(name);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)library.file, library.size);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    assert_non_null(cfi);
    struct code text = library_section(&library, ".text");
    struct tally tally = {0};
    for (size_t at = 0; at + 4 <= text.size; at += 4) {
        if (code_ends_in_call((struct code){text.address + at, text.bytes + at, 4}))
            check_call(cfi, text, text.address + at + 4, &tally);
    }
    print_message("%s: %zu calls, %zu layouts, %zu incomplete\n", name, tally.calls, tally.found,
                  tally.incomplete);
    assert_true(tally.found > tally.calls * 3 / 4);
    assert_true(tally.incomplete < tally.found / 50);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    library_close(&library);
}

static void test_layouts_agree_with_the_cfi(void **state)
{
    (void)state;
    check_library("libc.so.6");
    check_library("libjemalloc.so.2");
    check_library("libtcmalloc_minimal.so.4");
    check_library("libmimalloc.so.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layouts_agree_with_the_cfi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
