#include "unwind/layouts.h"

#define MOST_ADDRESSES 65536
#define TRAMPOLINE_BYTES 16

struct known_layout {
    bool found;
    struct frame_layout layout;
};

void layouts_clear(struct layouts *layouts)
{
    map_clear(&layouts->by_address);
}

static struct code code_from(const struct module *module, uint64_t address)
{
    struct code code = {.address = address};
    code.bytes = elf_file_bytes(module->elf, address - module->bias, &code.size);
    code.size = code.bytes ? min_u64(code.size, module->code.end - address) : 0;
    return code;
}

static bool read_in_file(const struct module *module, uint64_t address, struct frame_layout *layout)
{
    struct range text = elf_file_text(module->elf);
    uint64_t start =
        range_has(text, address - module->bias) ? text.start + module->bias : module->code.start;
    return code_read_frame_layout(code_from(module, start), address, layout);
}

/* With -X perf, CPython calls each function through a trampoline of its own, which may keep no
 * frame pointer. Unlike other generated code, those are all alike and never change. */
static bool may_be_trampoline(const struct module *callee)
{
    return callee && !callee->is_jit && strstr(basename(callee->path), "python");
}

static bool read_trampoline(const struct address_space *space, uint64_t address,
                            struct frame_layout *layout)
{
    uint8_t bytes[TRAMPOLINE_BYTES];
    size_t size = address_space_read_some(space, address, bytes, sizeof bytes);
    return code_read_frame_layout((struct code){address, bytes, size}, address, layout);
}

const struct frame_layout *layouts_find(struct layouts *layouts, const struct address_space *space,
                                        uint64_t return_address, const struct module *callee)
{
    const struct module *module = address_space_module_at(space, return_address - 1);
    if (!return_address || (module ? !module->elf : !may_be_trampoline(callee)))
        return NULL;
    layouts->by_address.value_size = sizeof(struct known_layout);
    struct known_layout *known = map_find(&layouts->by_address, return_address);
    if (!known) {
        if (layouts->by_address.count == MOST_ADDRESSES)
            layouts_clear(layouts);
        known = map_insert(&layouts->by_address, return_address);
        known->found = module ? read_in_file(module, return_address, &known->layout)
                              : read_trampoline(space, return_address, &known->layout);
    }
    return known->found ? &known->layout : NULL;
}

bool layouts_is_return_address(const struct address_space *space, uint64_t address)
{
    const struct module *module = address_space_module_at(space, address - 1);
    if (!module || !module->elf)
        return false;
    uint64_t size = min_u64(address - module->code.start, CALL_MAX_BYTES);
    struct code before = code_from(module, address - size);
    return before.size >= size &&
           code_ends_in_call((struct code){before.address, before.bytes, size});
}
