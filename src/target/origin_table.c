#include "target/origin_table.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct root_id {
    dev_t device;
    ino_t inode;
    uint64_t mount;  /* 0 before Linux 5.8 */
    ino_t namespace; /* of mounts */
};

struct stored_origin {
    struct origin origin; /* must be first: stored_of() casts from it */
    struct root_id id;
    int users, modules;
    bool is_open;
    VEC(const struct module *) unfinished;
};

struct origin_table {
    struct name_saver *saver;
    struct stored_origin ours;
    VEC(struct stored_origin *) all, open;
};

static struct stored_origin *stored_of(const struct origin *origin)
{
    return (struct stored_origin *)origin;
}

/* `process` is its directory in /proc. */
static bool read_id(const char *process, struct root_id *id)
{
    char path[64];
    struct statx root;
    struct stat namespace = {0};
    snprintf(path, sizeof path, "%s/root", process);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &root) < 0)
        return false;
    snprintf(path, sizeof path, "%s/ns/mnt", process);
    stat(path, &namespace);
    *id = (struct root_id){makedev(root.stx_dev_major, root.stx_dev_minor), root.stx_ino,
                           root.stx_mask & STATX_MNT_ID ? root.stx_mnt_id : 0, namespace.st_ino};
    return true;
}

struct origin_table *origin_table_create(const struct debug_search *search,
                                         const struct background *background,
                                         struct name_saver *saver)
{
    struct origin_table *table = xzalloc(1, sizeof *table);
    table->saver = saver;
    table->ours.origin = (struct origin){search, background, .is_ours = true};
    read_id("/proc/thread-self", &table->ours.id);
    return table;
}

static void destroy_origin(struct stored_origin *stored)
{
    origin_close(&stored->origin);
    free(stored->origin.path);
    VEC_FREE(&stored->unfinished);
    free(stored);
}

void origin_table_destroy(struct origin_table *table)
{
    VEC_EACH (stored, &table->all)
        destroy_origin(*stored);
    VEC_FREE(&table->all);
    VEC_FREE(&table->open);
    free(table);
}

struct origin *origin_table_ours(struct origin_table *table)
{
    return &table->ours.origin;
}

static struct origin *add(struct origin_table *table, const char *process, struct root_id id)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "%s/root", process);
    int root = readlink(link, path, sizeof path - 1) < 0
                   ? -1
                   : open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return NULL;
    struct stored_origin *stored = xzalloc(1, sizeof *stored);
    stored->origin = (struct origin){
        .search = table->ours.origin.search,
        .background = table->ours.origin.background,
        .path = xstring(path),
        .device = id.device,
        .inode = id.inode,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .root = root,
    };
    stored->id = id;
    stored->is_open = true;
    VEC_PUSH(&table->all, stored);
    VEC_PUSH(&table->open, stored);
    return &stored->origin;
}

struct origin *origin_table_get(struct origin_table *table, pid_t tid)
{
    char process[32];
    snprintf(process, sizeof process, "/proc/%d", tid);
    struct root_id id;
    if (!read_id(process, &id))
        return NULL;
    if (memcmp(&id, &table->ours.id, sizeof id) == 0)
        return &table->ours.origin;
    VEC_EACH (stored, &table->open) {
        if (memcmp(&id, &(*stored)->id, sizeof id) == 0)
            return &(*stored)->origin;
    }
    return add(table, process, id);
}

void origin_add_users(struct origin *origin, int change)
{
    stored_of(origin)->users += change;
}

bool origin_is_vanishing(const struct origin *origin)
{
    const struct stored_origin *stored = stored_of(origin);
    return stored->is_open && stored->users == 0 && strcmp(origin->path, "/") == 0;
}

void origin_add_unfinished(struct origin *origin, const struct module *module)
{
    struct stored_origin *stored = stored_of(origin);
    VEC_EACH (known, &stored->unfinished) {
        if ((*known)->elf == module->elf)
            return;
    }
    if (stored->is_open)
        VEC_PUSH(&stored->unfinished, module_keep(module));
}

static void close_origin(struct origin_table *table, struct stored_origin *stored)
{
    if (origin_is_vanishing(&stored->origin) && stored->unfinished.count) {
        VEC_EACH (module, &stored->unfinished)
            name_saver_finish(table->saver, *module);
        name_saver_close_origin(table->saver, &stored->origin);
    } else {
        origin_close(&stored->origin);
    }
    stored->is_open = false;
    VEC_EACH (module, &stored->unfinished)
        module_drop(*module);
    VEC_FREE(&stored->unfinished);
}

void origin_table_close_unused(struct origin_table *table)
{
    for (size_t i = table->open.count; i-- > 0;) {
        if (table->open.items[i]->users == 0) {
            close_origin(table, table->open.items[i]);
            VEC_SWAP_OUT(&table->open, i);
        }
    }
}

void origin_add_modules(struct origin *origin, int change)
{
    stored_of(origin)->modules += change;
}

void origin_table_sweep(struct origin_table *table)
{
    for (size_t i = table->all.count; i-- > 0;) {
        struct stored_origin *stored = table->all.items[i];
        if (!stored->modules && origin_is_closed(&stored->origin)) {
            destroy_origin(stored);
            VEC_SWAP_OUT(&table->all, i);
        }
    }
}
