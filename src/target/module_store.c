#include "target/module_store.h"

#include <errno.h>

#include "base/files.h"
#include "base/log.h"
#include "procfs/memory_usage.h"
#include "procfs/start_time.h"
#include "procfs/status.h"
#include "symbols/elf/linkage.h"
#include "symbols/saved_names.h"
#include "target/file_table.h"
#include "target/module_file.h"
#include "target/module_place.h"
#include "target/module_recovery.h"
#include "target/origin_table.h"

/* Only this many of the newest modules are searched for a duplicate. A profiled build can start
 * many thousands of processes, each with modules at new addresses. */
#define RECENT_MODULES 1024

/* Modules with no keeper are freed when the store has doubled, and has grown by this many more. */
#define SWEEP_STEP 1024

struct stored_module {
    struct module module;     /* must be first: stored_of() casts from it */
    ino_t inode;              /* as the mappings show it */
    struct stored_file *file; /* or NULL */
};

struct module_store {
    struct background background;
    struct name_saver *saver;
    struct origin_table *origins;
    struct file_table *files;
    VEC(struct stored_module *) modules;
    size_t left_by_sweep;
};

static const struct stored_module *stored_of(const struct module *module)
{
    return (const struct stored_module *)module;
}

static uint64_t spare_memory(void)
{
    return memory_room_spare(memory_room_read(0));
}

struct module_store *module_store_create(const struct debug_search *search)
{
    struct module_store *store = xzalloc(1, sizeof *store);
    store->saver = name_saver_create(spare_memory);
    store->origins = origin_table_create(search, &store->background, store->saver);
    store->files = file_table_create();
    return store;
}

static void destroy_module(struct stored_module *stored)
{
    struct module *module = &stored->module;
    if (module->is_jit)
        saved_names_destroy(module->saved);
    origin_add_modules(module->origin, -1);
    free(module->path);
    free(module->read_error);
    free(stored);
}

void module_store_destroy(struct module_store *store)
{
    if (!store)
        return;
    worker_destroy(store->background.downloader);
    worker_destroy(store->background.reader);
    name_saver_destroy(store->saver);
    file_table_destroy(store->files); /* first, since the jobs of its files keep modules */
    VEC_EACH (stored, &store->modules)
        destroy_module(*stored);
    VEC_FREE(&store->modules);
    origin_table_destroy(store->origins);
    free(store);
}

void module_store_use_workers(struct module_store *store, int wakeup)
{
    if (!store->background.reader)
        store->background = (struct background){worker_create(wakeup), worker_create(wakeup)};
}

struct origin *module_store_origin(struct module_store *store, pid_t tid, struct origin *earlier)
{
    struct origin *origin = origin_table_get(store->origins, tid);
    return origin ? origin : earlier ? earlier : origin_table_ours(store->origins);
}

/* ---- Loading */

static int load_vdso(const struct process_view *view, struct range range, struct elf_file **elf,
                     struct failure *why)
{
    size_t size = range.end - range.start;
    void *image = xzalloc(1, size);
    int result = view_read(view, range.start, image, size);
    result = result < 0 ? fail(why, -result, "its memory cannot be read: %s", strerror(-result))
                        : elf_file_from_memory(image, size, elf, why);
    free(image);
    return result;
}

static int load_file(struct module_store *store, const struct process_view *view,
                     const struct mapping *mapping, struct stored_file **file, struct failure *why)
{
    int fd = mapping->inode ? module_open_file(view, mapping) : -1;
    if (fd >= 0)
        return file_table_open(store->files, fd, mapping->path, file, why);
    struct elf_file *elf = NULL;
    int result = mapping->inode ? module_recover(view, mapping, &elf, why)
                                : load_vdso(view, mapping->range, &elf, why);
    if (result >= 0)
        *file = file_table_add_image(store->files, elf);
    return result;
}

static int load(struct module_store *store, const struct process_view *view,
                const struct mapping *code, const struct mapping *of_file,
                struct stored_module *stored, struct failure *why)
{
    struct stored_file *file;
    int result = load_file(store, view, of_file, &file, why);
    if (result < 0)
        return result;
    stored->module.elf = file->elf;
    result = module_place(&stored->module, view, code, of_file, why);
    if (result == 0) {
        stored->file = file;
        stored->module.saved = file->saved;
        return 0;
    }
    stored->module.elf = NULL;
    if (file->users == 0)
        stored_file_close(file);
    return result;
}

bool module_has_mapping(const struct module *module, const struct mapping *code,
                        const struct mapping *of_file)
{
    if (stored_of(module)->inode != of_file->inode)
        return false;
    return code != of_file ||
           (code->range.start >= module->code.start && code->range.end <= module->code.end &&
            code->offset - module->file_offset == code->range.start - module->code.start);
}

static bool is_duplicate(const struct stored_module *a, const struct stored_module *b)
{
    return a->file == b->file && a->module.origin == b->module.origin &&
           a->module.is_main == b->module.is_main && a->module.code.start == b->module.code.start &&
           a->module.code.end == b->module.code.end &&
           a->module.file_offset == b->module.file_offset && a->inode == b->inode;
}

/* Reusing an identical module keeps repeated dlopen() and dlclose() from growing the store. */
static const struct module *find_duplicate(const struct module_store *store,
                                           const struct stored_module *stored)
{
    size_t count = store->modules.count;
    for (size_t i = count - min_u64(count, RECENT_MODULES); i < count; i++) {
        if (is_duplicate(store->modules.items[i], stored))
            return &store->modules.items[i]->module;
    }
    return NULL;
}

static const struct module *keep(struct module_store *store, struct stored_module stored)
{
    origin_add_modules(stored.module.origin, 1);
    return &(*VEC_PUSH(&store->modules, xcopy(&stored, sizeof stored)))->module;
}

const struct module *module_store_get(struct module_store *store, const struct process_view *view,
                                      const struct mapping *code, const struct mapping *of_file)
{
    struct stored_module stored = {
        {.code = code->range, .file_offset = code->offset, .origin = view->origin},
        .inode = of_file->inode};
    struct module *module = &stored.module;
    struct failure why;
    int result = load(store, view, code, of_file, &stored, &why);
    /* Neither a file that is not ELF nor a process that is dying hides an allocator. */
    bool is_unreadable = result < 0 && result != -ENOEXEC && result != -ESRCH && of_file->inode;
    if (result < 0 && !is_unreadable && code != of_file)
        return NULL;
    if (result < 0)
        log_debug("cannot read %s: %s", of_file->path, why.cause);
    module->is_main = range_has(module->code, view->entry);
    /* After `ld.so ./program` the loader is the executable, and AT_BASE is 0. */
    struct elf_export export;
    module->is_loader = (module->bias && module->bias == view->loader_base) ||
                        (module->is_main && !view->loader_base && module->elf &&
                         elf_file_find_export(module->elf, "_dl_debug_state", &export));

    const struct module *kept = find_duplicate(store, &stored);
    if (!kept) {
        module->path = xstring(of_file->path);
        module->read_error = is_unreadable ? xstring(why.cause) : NULL;
        kept = keep(store, stored);
    }
    module_store_hold(kept);
    return kept;
}

const struct module *module_store_jit(struct module_store *store, const struct process_view *view)
{
    /* The process names its perf map by the pid that it has in its own namespace. */
    struct status status = status_read(view->tid);
    struct module jit = {
        .path =
            xformat("/tmp/perf-%d.map", status.namespace_pid ? status.namespace_pid : view->tid),
        .is_jit = true,
        .started = procfs_start_time(status.pid),
        .origin = view->origin,
        .saved = saved_names_create(),
    };
    const struct module *kept = keep(store, (struct stored_module){.module = jit});
    module_store_hold(kept);
    return kept;
}

/* ---- Closing */

static void add_users(const struct module *module, int change)
{
    origin_add_users(module->origin, change);
    if (stored_of(module)->file)
        stored_of(module)->file->users += change;
}

void module_store_hold(const struct module *module)
{
    add_users(module, 1);
}

/* A file that is still at its path is not kept for the sake of its lines: the namer is likely to
 * find it there. */
static void save_names(struct module_store *store, const struct module *module,
                       const struct stored_file *file)
{
    struct origin *origin = module->origin;
    bool is_in_our_root = stored_file_is_at(file, files_open_regular(OUR_ROOT, module->path));
    bool is_out_of_reach =
        !is_in_our_root && (origin->is_ours || origin_is_vanishing(origin) ||
                            (strcmp(origin->path, "/") == 0 &&
                             !stored_file_is_at(file, origin_open_file(origin, module->path))));
    if (!name_saver_save(store->saver, module, is_out_of_reach) && !is_in_our_root)
        origin_add_unfinished(origin, module);
}

static void close_if_unused(struct module_store *store, const struct module *module)
{
    struct stored_file *file = stored_of(module)->file;
    if (module->is_jit)
        name_saver_save_jit(store->saver, module);
    if (!file || file->users > 0)
        return;
    if (name_saver_has_work(module))
        save_names(store, module, file);
    stored_file_close(file);
}

static void sweep(struct module_store *store)
{
    size_t kept = 0;
    VEC_EACH (stored, &store->modules) {
        if ((*stored)->module.keepers)
            store->modules.items[kept++] = *stored;
        else
            destroy_module(*stored);
    }
    store->modules.count = store->left_by_sweep = kept;
    origin_table_sweep(store->origins);
}

void module_store_release(struct module_store *store, const module_list *modules)
{
    VEC_EACH (module, modules)
        add_users(*module, -1);
    VEC_EACH (module, modules)
        close_if_unused(store, *module);
    origin_table_close_unused(store->origins);
    if (store->modules.count > 2 * store->left_by_sweep + SWEEP_STEP)
        sweep(store);
}
