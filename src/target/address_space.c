#include "target/address_space.h"

#include <elf.h>

#include "procfs/process.h"

struct address_space {
    struct module_store *store;
    pid_t tid;
    const struct memory_handle *handle;
    struct maps maps;
    module_list modules;
    uint64_t generation;
    const struct module *jit, *injected;
    struct program_info program;
};

struct address_space *address_space_create(struct module_store *store)
{
    struct address_space space = {.store = store, .handle = &NO_MEMORY_HANDLE};
    return xcopy(&space, sizeof space);
}

struct address_space *address_space_fork(const struct address_space *parent)
{
    struct address_space *space = address_space_create(parent->store);
    VEC_EACH (module, &parent->modules)
        VEC_PUSH(&space->modules, *module);
    space->program = parent->program;
    return space;
}

void address_space_destroy(struct address_space *space)
{
    maps_release(&space->maps);
    VEC_FREE(&space->modules);
    free(space);
}

void address_space_use_thread(struct address_space *space, pid_t tid)
{
    space->tid = tid;
}

void address_space_use_handle(struct address_space *space, const struct memory_handle *handle)
{
    space->handle = handle;
}

bool address_space_read_mappings(struct address_space *space, pid_t tid)
{
    space->tid = tid;
    if (memory_handle_read_maps(space->handle, tid, &space->maps) < 0)
        maps_release(&space->maps);
    return space->maps.mappings.count > 0;
}

const struct maps *address_space_mappings(const struct address_space *space)
{
    return &space->maps;
}

static bool is_module(const struct mapping *mapping)
{
    return mapping->executable && !mapping->shared &&
           (mapping->inode != 0 || strcmp(mapping->path, "[vdso]") == 0);
}

bool address_space_update_modules(struct address_space *space)
{
    if (!space->maps.mappings.count)
        return false;
    module_list now = {0};
    bool changed = false;
    VEC_EACH (mapping, &space->maps.mappings) {
        if (!is_module(mapping))
            continue;
        const struct module *module = address_space_module_at(space, mapping->range.start);
        if (!module || module == space->injected || !module_is_mapping(module, mapping)) {
            module = module_store_get(space->store, space->tid, &space->maps, mapping);
            changed = true;
        }
        VEC_PUSH(&now, module);
        space->program.has_go |= module->elf && elf_file_is_go(module->elf);
    }
    if (!space->jit)
        space->jit = module_store_jit(space->store, space->tid);
    changed |= now.count != space->modules.count;
    VEC_FREE(&space->modules);
    space->modules = now;
    space->generation += changed;
    /* The auxiliary vector can no longer be read once we have lost access to the process. */
    uint64_t entry = changed ? procfs_auxv(space->tid, AT_ENTRY) : 0;
    if (entry) {
        space->program.entry = entry;
        space->program.loader_base = procfs_auxv(space->tid, AT_BASE);
    }
    return changed;
}

uint64_t address_space_generation(const struct address_space *space)
{
    return space->generation;
}

const module_list *address_space_modules(const struct address_space *space)
{
    return &space->modules;
}

const struct module *address_space_module_at(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->modules.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct module *module = space->modules.items[middle];
        if (address < module->code.start)
            high = middle;
        else if (address >= module->code.end)
            low = middle + 1;
        else
            return module;
    }
    return space->injected && range_has(space->injected->code, address) ? space->injected : NULL;
}

const struct module *address_space_executable(const struct address_space *space)
{
    VEC_EACH (module, &space->modules) {
        if ((*module)->is_main)
            return *module;
    }
    return NULL;
}

const struct module *address_space_jit_module(const struct address_space *space)
{
    return space->jit;
}

void address_space_set_injected(struct address_space *space, const struct module *module)
{
    space->injected = module;
}

const struct module *address_space_injected(const struct address_space *space)
{
    return space->injected;
}

struct program_info address_space_program(const struct address_space *space)
{
    return space->program;
}

int address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                       size_t size)
{
    return memory_handle_read(space->handle, space->tid, address, bytes, size);
}

size_t address_space_read_some(const struct address_space *space, uint64_t address, void *bytes,
                               size_t size)
{
    return memory_handle_read_some(space->handle, space->tid, address, bytes, size);
}
