#include "hooks/module_code.h"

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
