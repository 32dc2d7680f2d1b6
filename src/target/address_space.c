#include "target/address_space.h"

#include <elf.h>
#include <errno.h>

#include "procfs/maps_range.h"
#include "procfs/process.h"
#include "target/core/core_file.h"
#include "target/module_place.h"

struct address_space {
    struct module_store *store;
    pid_t tid;
    const struct memory_handle *handle;
    struct reader *core; /* has the memory and the mappings; NULL for a process */
    struct maps maps;
    module_list modules;
    struct module_changes changes;
    struct module_set *kept;
    bool holds_files; /* of `modules` and `jit` */
    struct origin *origin;
    uint64_t generation, unloads;
    const struct module *jit, *injected;
    struct program_info program;
};

static struct address_space *create(struct module_store *store, struct module_set *inherited)
{
    struct address_space space = {
        .store = store, .handle = &NO_MEMORY_HANDLE, .kept = module_set_create(inherited)};
    return xcopy(&space, sizeof space);
}

struct address_space *address_space_create(struct module_store *store)
{
    return create(store, NULL);
}

struct address_space *address_space_of_core(struct reader *core, const module_list *modules)
{
    const struct core_notes *notes = core_file_notes(core);
    struct address_space *space = address_space_create(NULL);
    space->core = core;
    space->program = (struct program_info){notes->entry, .loader_base = notes->loader_base};
    VEC_EACH (module, modules)
        VEC_PUSH(&space->modules, *module);
    return space;
}

struct address_space *address_space_fork(const struct address_space *parent)
{
    struct address_space *space = create(parent->store, parent->kept);
    VEC_EACH (module, &parent->modules) {
        VEC_PUSH(&space->modules, *module);
        if (parent->holds_files)
            module_store_hold(*module);
    }
    space->holds_files = parent->holds_files;
    space->origin = parent->origin;
    space->program = parent->program;
    return space;
}

void address_space_release_files(struct address_space *space)
{
    if (!space->holds_files)
        return;
    module_list held = {0};
    VEC_EACH (module, &space->modules)
        VEC_PUSH(&held, *module);
    if (space->jit)
        VEC_PUSH(&held, space->jit);
    module_store_release(space->store, &held);
    VEC_FREE(&held);
    space->holds_files = false;
}

void address_space_destroy(struct address_space *space)
{
    address_space_release_files(space);
    maps_release(&space->maps);
    VEC_FREE(&space->modules);
    VEC_FREE(&space->changes.added);
    VEC_FREE(&space->changes.removed);
    module_set_release(space->kept);
    free(space);
}

struct module_set *address_space_adopt_modules(const struct address_space *space)
{
    return module_set_adopt(space->kept);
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
    return space->core ? &space->core->maps : &space->maps;
}

struct process_view address_space_view(const struct address_space *space)
{
    return (struct process_view){space->tid, space->handle, .maps = &space->maps};
}

/* One pass over some mappings, which gives the modules that replace a run of the old ones. */
struct update {
    struct process_view view; /* its origin is NULL until something has to be loaded */
    bool may_follow_exec;
    size_t first_old, end_old; /* the run */
    size_t next_old;           /* the first of it that may still be there */
    module_list now, gone;
    bool has_loaded;
};

/* The process may have called exec or chroot. If we have lost access to it, the last values
 * stand. */
static const struct process_view *full_view(struct address_space *space, struct update *update)
{
    if (update->view.origin)
        return &update->view;
    uint64_t entry = update->may_follow_exec ? procfs_auxv(space->tid, AT_ENTRY) : 0;
    if (entry) {
        space->program.entry = entry;
        space->program.loader_base = procfs_auxv(space->tid, AT_BASE);
    }
    update->view.origin = module_store_origin(space->store, space->tid, space->origin);
    update->view.entry = space->program.entry;
    update->view.loader_base = space->program.loader_base;
    return &update->view;
}

/* `module` is from the store, or NULL. An origin lasts only as long as its modules. */
static const struct module *keep(struct address_space *space, const struct module *module)
{
    if (module) {
        module_set_add(space->kept, module);
        space->origin = module->origin;
    }
    return module;
}

/* Moves the old modules that end by the address to `gone`. */
static void pass_old_modules(const struct address_space *space, struct update *update,
                             uint64_t address)
{
    while (update->next_old < update->end_old &&
           space->modules.items[update->next_old]->code.end <= address)
        VEC_PUSH(&update->gone, space->modules.items[update->next_old++]);
}

/* A module that was seen while the loader was mapping it may have covered more than its code. */
static bool is_still_there(const struct module *module, const struct maps *maps,
                           const struct mapping *code, const struct mapping *of_file)
{
    const struct mapping *last = maps_find(maps, module->code.end - 1);
    return module->code.start < code->range.end && module_has_mapping(module, code, of_file) &&
           last && last->executable;
}

static void add_module_of(struct address_space *space, struct update *update,
                          const struct mapping *code)
{
    const struct module *last = update->now.count ? update->now.items[update->now.count - 1] : NULL;
    const struct mapping *of_file = module_place_find_file(&update->view, code);
    if (!of_file)
        return;
    if (last && last->code.end > code->range.start) {
        if (module_has_mapping(last, code, of_file) || code != of_file)
            return;
        VEC_PUSH(&update->gone, last); /* some of its addresses are another file's now */
        update->now.count--;
    }
    pass_old_modules(space, update, code->range.start);
    const struct module *module =
        update->next_old < update->end_old ? space->modules.items[update->next_old] : NULL;
    if (module && is_still_there(module, update->view.maps, code, of_file)) {
        update->next_old++;
    } else {
        module =
            keep(space, module_store_get(space->store, full_view(space, update), code, of_file));
        update->has_loaded |= module != NULL;
    }
    if (!module)
        return;
    VEC_PUSH(&update->now, module);
    space->program.has_go |= module->elf && elf_file_is_go(module->elf);
}

/* The store may have given a module back that was thought to be gone, which is no change. */
static void list_changes(struct address_space *space, const struct update *update)
{
    struct module_changes *changes = &space->changes;
    changes->added.count = changes->removed.count = 0;
    for (size_t old = update->first_old, now = 0;
         old < update->end_old || now < update->now.count;) {
        const struct module *before = old < update->end_old ? space->modules.items[old] : NULL;
        const struct module *after = now < update->now.count ? update->now.items[now] : NULL;
        if (before == after) {
            old++;
            now++;
        } else if (before && (!after || before->code.start <= after->code.start)) {
            VEC_PUSH(&changes->removed, space->modules.items[old++]);
        } else {
            VEC_PUSH(&changes->added, update->now.items[now++]);
        }
    }
}

static void replace_old_modules(module_list *modules, const struct update *update)
{
    size_t later = modules->count - update->end_old, end = update->first_old + update->now.count;
    while (modules->count < end + later)
        VEC_PUSH(modules, NULL);
    modules->count = end + later;
    if (later)
        memmove(modules->items + end, modules->items + update->end_old,
                later * sizeof(const struct module *));
    for (size_t i = 0; i < update->now.count; i++)
        modules->items[update->first_old + i] = update->now.items[i];
}

static bool run_update(struct address_space *space, struct update *update)
{
    VEC_EACH (mapping, &update->view.maps->mappings)
        add_module_of(space, update, mapping);
    pass_old_modules(space, update, UINT64_MAX);
    if (!space->jit)
        space->jit = keep(space, module_store_jit(space->store, full_view(space, update)));
    module_store_release(space->store, &update->gone);

    list_changes(space, update);
    replace_old_modules(&space->modules, update);
    bool changed = update->has_loaded || update->gone.count || space->changes.removed.count;
    space->generation += changed;
    space->unloads += update->gone.count;
    VEC_FREE(&update->gone);
    VEC_FREE(&update->now);
    return changed;
}

bool address_space_update_modules(struct address_space *space)
{
    if (!space->maps.mappings.count)
        return false;
    struct update update = {address_space_view(space), .may_follow_exec = true,
                            .end_old = space->modules.count};
    if (!space->holds_files) {
        space->unloads += space->modules.count;
        update.next_old = update.end_old;
        space->jit = NULL;
    }
    space->holds_files = true;
    return run_update(space, &update);
}

/* The index of the first module whose code ends above the address. */
static size_t first_module_from(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->modules.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->modules.items[middle]->code.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_within(struct range inner, struct range outer)
{
    return inner.start >= outer.start && inner.end <= outer.end;
}

static bool update_range(struct address_space *space, struct range range, const struct maps *maps)
{
    struct update update = {.view = {space->tid, space->handle, .maps = maps}};
    update.first_old = update.next_old = update.end_old = first_module_from(space, range.start);
    bool stands_alone = space->holds_files;
    while (update.end_old < space->modules.count &&
           space->modules.items[update.end_old]->code.start < range.end)
        stands_alone &= is_within(space->modules.items[update.end_old++]->code, range);
    VEC_EACH (mapping, &maps->mappings)
        stands_alone &= !mapping->executable || is_within(mapping->range, range);
    if (stands_alone)
        run_update(space, &update);
    return stands_alone;
}

bool address_space_update_range(struct address_space *space, struct range range)
{
    struct maps maps = {0};
    bool is_done = maps_read_range(space->handle, space->tid, range, &maps) &&
                   update_range(space, range, &maps);
    maps_release(&maps);
    return is_done;
}

bool address_space_clear_range(struct address_space *space, struct range range)
{
    return update_range(space, range, &(struct maps){0});
}

const struct module_changes *address_space_changes(const struct address_space *space)
{
    return &space->changes;
}

bool modules_warn_of_unreadable(const module_list *modules, struct warnings *warnings)
{
    bool found = false;
    VEC_EACH (module, modules) {
        if ((*module)->read_error)
            warnings_add(warnings, "cannot read %s, so an allocator in it would not be seen: %s",
                         (*module)->path, (*module)->read_error);
        found |= (*module)->read_error != NULL;
    }
    return found;
}

static bool is_in_elf_module(const struct address_space *space, uint64_t address)
{
    const struct module *module = address_space_module_at(space, address);
    return module && (module->elf || module->read_error);
}

bool address_space_has_stray_code(const struct address_space *space)
{
    struct process_view view = address_space_view(space);
    VEC_EACH (mapping, &space->maps.mappings) {
        if (!mapping->executable)
            continue;
        if (range_has(mapping->range, space->program.entry) &&
            !is_in_elf_module(space, space->program.entry))
            return true;
        if (!is_in_elf_module(space, mapping->range.start) &&
            module_place_is_elf_code(&view, mapping))
            return true;
    }
    return false;
}

uint64_t address_space_generation(const struct address_space *space)
{
    return space->generation;
}

uint64_t address_space_unloads(const struct address_space *space)
{
    return space->unloads;
}

const module_list *address_space_modules(const struct address_space *space)
{
    return &space->modules;
}

const struct module *address_space_module_at(const struct address_space *space, uint64_t address)
{
    size_t index = first_module_from(space, address);
    if (index < space->modules.count && address >= space->modules.items[index]->code.start)
        return space->modules.items[index];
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

/* A core file leaves out the code that the process has not changed, so that comes from the module.
 */
static size_t read_core(const struct address_space *space, uint64_t address, uint8_t *bytes,
                        size_t size)
{
    size_t done = 0;
    for (size_t length; done < size; done += length) {
        length = min_u64(size - done, CPU_SMALLEST_PAGE - (address + done) % CPU_SMALLEST_PAGE);
        if (reader_peek(space->core, address + done, bytes + done, length))
            continue;
        const struct module *module = address_space_module_at(space, address + done);
        size_t available = 0;
        const uint8_t *code =
            module ? elf_file_bytes(module->elf, address + done - module->bias, &available) : NULL;
        if (!code || available < length)
            break;
        memcpy(bytes + done, code, length);
    }
    return done;
}

int address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                       size_t size)
{
    if (space->core)
        return read_core(space, address, bytes, size) == size ? 0 : -EFAULT;
    return memory_handle_read(space->handle, space->tid, address, bytes, size);
}

size_t address_space_read_some(const struct address_space *space, uint64_t address, void *bytes,
                               size_t size)
{
    if (space->core)
        return read_core(space, address, bytes, size);
    return memory_handle_read_some(space->handle, space->tid, address, bytes, size);
}
