#include "hooks/hook.h"

#include "hooks/module_code.h"
#include "symbols/elf/memo.h"

struct code hook_entry_code(const struct hook *hook)
{
    return module_code(hook->module, hook->code.start, 64);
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
