#include "hooks/module_code.h"

#include "symbols/elf/memo.h"

#define MAX_BLOCK_BYTES 4096

struct code module_code(const struct module *module, uint64_t address, size_t size)
{
    struct code code = {.address = address};
    if (module && module->elf)
        code.bytes = elf_file_bytes(module->elf, address - module->bias, &code.size);
    code.size = code.bytes ? min_u64(code.size, size) : 0;
    return code;
}

struct range module_function_at(const struct module *module, uint64_t address)
{
    struct elf_fde fde;
    if (!module || !module->elf || !elf_file_find_fde(module->elf, address - module->bias, &fde))
        return (struct range){address, address};
    return (struct range){fde.code.start + module->bias, fde.code.end + module->bias};
}

/* Code is decoded at the file's own addresses, and the results are then moved by the bias. */
static struct code file_code(const struct module *module, struct range range)
{
    struct code code = module_code(module, range.start, range_size(range));
    code.address -= module->bias;
    return code;
}

static struct branch moved(struct branch branch, const struct module *module)
{
    branch.address += module->bias;
    if (branch.kind != BRANCH_UNKNOWN && !branch.is_absolute)
        branch.target += module->bias;
    return branch;
}

void module_find_branches(const struct module *module, struct range function, branch_list *branches)
{
    struct code code = file_code(module, function);
    struct memo_key key = {MEMO_BRANCHES, {code.address, code.size}};
    const struct interned *kept = elf_file_recall(module->elf, key);
    for (size_t i = 0; kept && i < kept->size / sizeof(struct branch); i++)
        VEC_PUSH(branches, ((const struct branch *)kept->bytes)[i]);
    if (!kept) {
        code_find_branches(code, branches);
        elf_file_remember(module->elf, key, branches->items,
                          branches->count * sizeof *branches->items);
    }
    VEC_EACH (branch, branches)
        *branch = moved(*branch, module);
}

bool module_only_jumps(const struct module *module, struct range function, struct branch *jump)
{
    if (!module)
        return false;
    struct code code = file_code(module, function);
    struct memo_key key = {MEMO_ONLY_JUMP, {code.address, code.size}};
    struct {
        bool only_jumps;
        struct branch jump;
    } result = {0};
    if (!elf_file_recall_into(module->elf, key, &result, sizeof result)) {
        result.only_jumps = code_only_jumps(code, &result.jump);
        elf_file_remember(module->elf, key, &result, sizeof result);
    }
    if (result.only_jumps)
        *jump = moved(result.jump, module);
    return result.only_jumps;
}

struct basic_block module_read_block(const struct module *module, uint64_t address,
                                     register_set constants)
{
    if (!module)
        return (struct basic_block){.end = BLOCK_UNREADABLE};
    struct code code = file_code(module, (struct range){address, address + MAX_BLOCK_BYTES});
    struct memo_key key = {MEMO_BASIC_BLOCK, {code.address, constants}};
    struct basic_block block;
    if (!elf_file_recall_into(module->elf, key, &block, sizeof block)) {
        block = code_read_block(code, constants);
        elf_file_remember(module->elf, key, &block, sizeof block);
    }
    block.branch = moved(block.branch, module);
    block.next += module->bias;
    return block;
}
