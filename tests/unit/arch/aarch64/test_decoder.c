/* Compares the decoder with objdump, on all of the C library's code and on random words. */
#include <ctype.h>

#include "arch/instruction.h"
#include "base/hash.h"
#include "tests/unit/arch/library.h"
#include "tests/unit/arch/objdump.h"

#define RANDOM_WORDS 200000

/* Those that do not write their first operand, or change only its signature or its tag. */
#define KEEP_FIRST "st* cmp cmn tst ccm* cb* tb* br* blr* ret rmif setf* cterm* wfet wfit gcs* ldg"
/* The stores among those that do. */
#define REPORT_STATUS "stx* stlx* st64bv*"
#define WRITE_SECOND "ldp ldnp ldpsw ldxp ldaxp casp*"
#define WRITE_ONLY_SECOND "ldadd* ldclr* ldeor* ldset* ldsm* ldum* swp*"

#define EXPECT(line, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: not %s", (line)->text, #condition);                                      \
    } while (0)

/* The general register whose name starts the text, or NO_REGISTER. */
static int register_at(const char *text)
{
    if (!text)
        return NO_REGISTER;
    text += strspn(text, "\t ,[");
    if (strncmp(text, "sp", 2) == 0 || strncmp(text, "wsp", 3) == 0)
        return CPU_FRAME_SP;
    bool is_general = (text[0] == 'x' || text[0] == 'w') && isdigit(text[1]);
    return is_general ? (int)strtol(text + 1, NULL, 10) : NO_REGISTER;
}

static bool covers(const struct effects *effects, int number)
{
    return number == NO_REGISTER || effects_write(effects, number);
}

static void check_kind(const struct listed *line, const struct instruction *instruction)
{
    if (objdump_is(line->text, OBJDUMP_CALLS))
        EXPECT(line, instruction->kind == INSTRUCTION_CALL);
    else if (objdump_is(line->text, OBJDUMP_JUMPS))
        EXPECT(line, instruction->kind == INSTRUCTION_JUMP);
    else if (objdump_is(line->text, OBJDUMP_CONDITIONAL_JUMPS))
        EXPECT(line, instruction->kind == INSTRUCTION_CONDITIONAL_JUMP);
    else if (objdump_is(line->text, OBJDUMP_RETURNS))
        EXPECT(line, instruction->kind == INSTRUCTION_RETURN);
    else if (objdump_is(line->text, "svc hlt udf ldx* ldax* stx* stlx* movprfx cpyf* setp* setg*"))
        EXPECT(line, instruction->kind == INSTRUCTION_PINNED);
    else
        EXPECT(line, !instruction_branches(instruction) && instruction->kind != INSTRUCTION_RETURN);
}

/* A detour must differ from the original exactly if objdump shows an address. */
static void check_target(const struct listed *line, const struct instruction *instruction)
{
    struct detour detour;
    struct failure why;
    if (line->is_relative)
        EXPECT(line, relative_target(instruction->detail.word, line->offset) == line->target);
    if (detour_build(instruction->code, 4, line->offset + ADRP_PAGE, &detour, &why) == 0)
        EXPECT(line, (word_at(detour.bytes) != instruction->detail.word) == line->is_relative);
}

static void check_registers(const struct listed *line, const struct effects *effects)
{
    const char *text = line->text, *address = strstr(text, ", [");
    if (objdump_is(text, WRITE_SECOND " " WRITE_ONLY_SECOND))
        EXPECT(line, covers(effects, register_at(strchr(text, ','))));
    if (objdump_is(text, REPORT_STATUS) || !objdump_is(text, KEEP_FIRST " " WRITE_ONLY_SECOND))
        EXPECT(line, text[strcspn(text, "\t") + 1] == '[' ||
                         covers(effects, register_at(strchr(text, '\t'))));
    if (address && (strstr(address, "]!") || strstr(address, "], ")))
        EXPECT(line, covers(effects, register_at(address)));
}

static void check_access(const struct listed *line, const struct access *access)
{
    const char *address = strstr(line->text, ", [") ?: strstr(line->text, "\t[");
    if (address && objdump_is(line->text, "st* cas* " WRITE_ONLY_SECOND) &&
        register_at(address) != NO_REGISTER)
        EXPECT(line, access->stores && access->base == register_at(address));
    if (address && access->size) {
        const char *offset = address + strcspn(address, "#]");
        EXPECT(line, access->offset == (*offset == '#' ? strtol(offset + 1, NULL, 0) : 0));
    }
    if (access->registers[0] != NO_REGISTER)
        EXPECT(line, strstr(line->text, "\tx") &&
                         access->registers[0] == register_at(strchr(line->text, '\t')));
}

/* Returns how many of the words are instructions to both. */
static size_t check_code(struct code code)
{
    listing lines = objdump(code.bytes, code.size);
    assert_int_equal(lines.count, code.size / 4);
    code.address = 0;
    struct decoder decoder;
    decoder_open(&decoder);
    size_t count = 0;
    VEC_EACH (line, &lines) {
        struct instruction instruction;
        if (line->text[0] == '.')
            continue;
        if (!decoder_at(&decoder, code, line->offset, &instruction)) {
            EXPECT(line, objdump_is(line->text, "hvc smc dcps* eret* drps tcancel"));
            continue;
        }
        count++;
        check_kind(line, &instruction);
        check_target(line, &instruction);
        check_registers(line, &instruction.detail.effects);
        check_access(line, &instruction.detail.effects.access);
    }
    decoder_close(&decoder);
    VEC_FREE(&lines);
    return count;
}

static void test_all_of_libc_is_decoded_as_objdump_does(void **state)
{
    (void)state;
    struct library library = library_open("libc.so.6");
    struct code text = library_section(&library, ".text");
    assert_true(check_code(text) > text.size / 4 * 99 / 100);
    library_close(&library);
}

static void test_random_words_are_decoded_as_objdump_does(void **state)
{
    (void)state;
    static uint32_t words[RANDOM_WORDS];
    for (size_t i = 0; i < RANDOM_WORDS; i++)
        words[i] = (uint32_t)hash_mix(i + 1);
    assert_true(check_code((struct code){0, (const uint8_t *)words, sizeof words}) >
                RANDOM_WORDS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_of_libc_is_decoded_as_objdump_does),
        cmocka_unit_test(test_random_words_are_decoded_as_objdump_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
