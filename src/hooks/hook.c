#include "hooks/hook.h"

#include <errno.h>
#include <string.h>

#include "hooks/module_code.h"
#include "symbols/elf/memo.h"

struct code hook_entry_code(const struct hook *hook)
{
    enum {
        ENOUGH = 64
    };
    size_t pad = code_landing_pad(module_code(hook->module, hook->code.start, ENOUGH));
    return module_code(hook->module, hook->code.start + pad, ENOUGH);
}

int hook_check_jumps(const struct hook *hook, struct code displaced, struct failure *why)
{
    if (hook->patchable_bytes < displaced.address - hook->code.start + displaced.size)
        return fail(why, ENOTSUP, "it jumps into its own first bytes");
    return 0;
}

uint32_t hook_landing_pad(const struct hook *hook)
{
    uint32_t pad = 0;
    size_t size = hook_entry_code(hook).address - hook->code.start;
    if (size == sizeof pad)
        memcpy(&pad, module_code(hook->module, hook->code.start, size).bytes, size);
    return pad;
}

int hook_displaced_code(const struct hook *hook, size_t length, struct code *code,
                        struct failure *why)
{
    *code = hook_entry_code(hook);
    struct memo_key key = {MEMO_DISPLACED_BYTES, {code->address - hook->module->bias, length}};
    if (elf_file_recall_into(hook->module->elf, key, &code->size, sizeof code->size))
        return 0;
    struct detour detour;
    int result = detour_build(*code, length, code->address, &detour, why);
    if (result < 0)
        return result;
    code->size = detour.displaced;
    elf_file_remember(hook->module->elf, key, &code->size, sizeof code->size);
    return 0;
}

const struct hook *hooks_at(const hook_list *hooks, uint64_t entry)
{
    VEC_EACH (hook, hooks) {
        if (hook->code.start == entry)
            return hook;
    }
    return NULL;
}

const struct hook *hooks_with_breakpoint_at(const hook_list *hooks, uint64_t address)
{
    VEC_EACH (hook, hooks) {
        if (hook->detour.size && hook->detour.entry == address)
            return hook;
    }
    return NULL;
}

uint64_t hooks_original_pc(void *hooks, uint64_t pc)
{
    VEC_EACH (hook, (const hook_list *)hooks) {
        uint64_t original;
        if (range_has(hook->thunk, pc))
            return hook->code.start;
        if (hook->detour.size && detour_to_original(&hook->detour, pc, &original))
            return original;
    }
    return pc;
}

uint64_t hooks_detour_pc(void *hooks, uint64_t pc)
{
    VEC_EACH (hook, (const hook_list *)hooks) {
        uint64_t moved;
        if (hook->state == HOOK_PLACED && detour_from_original(&hook->detour, pc, &moved))
            return moved;
    }
    return pc;
}
