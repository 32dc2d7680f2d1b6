#include "target/address_space.h"

#include <string.h>

static bool is_module(const struct mapping *mapping)
{
    return mapping->executable && !mapping->shared &&
           (mapping->inode != 0 || strcmp(mapping->path, "[vdso]") == 0);
}

void loaded_update(struct loaded *loaded, pid_t tid, const struct maps *maps)
{
    if (!maps->mappings.count)
        return;
    typeof(loaded->modules) now = {0};
    bool changed = false;
    VEC_EACH (mapping, &maps->mappings) {
        if (!is_module(mapping))
            continue;
        const struct module *module = loaded_find(loaded, mapping->range.start);
        if (!module || !module_is_mapping(module, mapping)) {
            module = module_store_get(loaded->store, tid, maps, mapping);
            changed = true;
        }
        VEC_PUSH(&now, module);
        loaded->has_go |= module->elf && elf_file_is_go(module->elf);
    }
    if (!loaded->jit)
        loaded->jit = module_store_jit(loaded->store, tid);
    loaded->generation += changed || now.count != loaded->modules.count;
    VEC_FREE(&loaded->modules);
    loaded->modules = now;
}

void loaded_release(struct loaded *loaded)
{
    VEC_FREE(&loaded->modules);
}

const struct module *loaded_find(const struct loaded *loaded, uint64_t address)
{
    size_t low = 0, high = loaded->modules.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct module *module = loaded->modules.items[middle];
        if (address < module->code.start)
            high = middle;
        else if (address >= module->code.end)
            low = middle + 1;
        else
            return module;
    }
    return loaded->gate && range_has(loaded->gate->code, address) ? loaded->gate : NULL;
}

bool loaded_has(const struct loaded *loaded, const struct module *module)
{
    return loaded_find(loaded, module->code.start) == module;
}

const struct module *loaded_main(const struct loaded *loaded)
{
    VEC_EACH (module, &loaded->modules) {
        if ((*module)->is_main)
            return *module;
    }
    return NULL;
}
