#include "symbols/name_saver.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "symbols/elf/debug_copy.h"
#include "symbols/names.h"
#include "symbols/prefetch.h"
#include "symbols/runtimes/perf_map.h"
#include "symbols/saved_names.h"

/* The most that the copies which wait for the worker may take together. */
#define MAX_COPIED_BYTES (UINT64_C(16) << 20)

/* A file that was written recently is likely to be in the page cache, and to be temporary. Of an
 * older one the tracing thread copies less, since that may mean a wait for the disk. */
#define RECENT_SECONDS 600
#define MAX_OLD_BYTES (UINT64_C(1) << 20)

#define BATCH_ADDRESSES 32

struct name_saver {
    struct worker *worker;
    uint64_t (*spare_memory)(void);
    size_t max_copied_bytes;
    atomic_size_t copied_bytes;
};

struct saving {
    struct job job;
    struct name_saver *saver;
    const struct module *module;
    address_list addresses;
    struct elf_file *file;    /* or NULL, to look for it */
    struct perf_map perf_map; /* for generated code */
    size_t copied_bytes;
};

struct closing {
    struct job job;
    struct origin *origin;
};

struct name_saver *name_saver_create(uint64_t (*spare_memory)(void))
{
    struct name_saver *saver = xzalloc(1, sizeof *saver);
    saver->spare_memory = spare_memory;
    saver->max_copied_bytes = min_u64(MAX_COPIED_BYTES, spare_memory());
    saver->worker = worker_create(-1);
    return saver;
}

void name_saver_destroy(struct name_saver *saver)
{
    worker_destroy(saver->worker);
    free(saver);
}

bool name_saver_has_work(const struct module *module)
{
    return module->saved && saved_names_has_new(module->saved);
}

/* Names count only if the files are intact after they were read. That takes system calls, so it is
 * checked for a batch of addresses at a time. Returns false if it is not so. */
static bool save_batch(struct names *names, struct saved_names *saved, const uint64_t *addresses,
                       size_t count)
{
    struct described {
        struct source_line lines[NAMER_MAX_LINES];
        size_t count;
    } *all = xreallocarray(NULL, count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i].count = names_describe(names, addresses[i], all[i].lines);
    bool is_intact = names_are_intact(names);
    for (size_t i = 0; is_intact && i < count; i++) {
        if (all[i].count)
            saved_names_put(saved, addresses[i], all[i].lines, all[i].count,
                            names->scopes || all[i].lines[0].line);
    }
    free(all);
    return is_intact;
}

static void save_from(struct names *names, struct saved_names *saved, address_list addresses)
{
    symbol_index_sort_for(&names->symbols, addresses.items, addresses.count);
    for (size_t done = 0; done < addresses.count; done += BATCH_ADDRESSES) {
        size_t count = min_u64(addresses.count - done, BATCH_ADDRESSES);
        if (!save_batch(names, saved, addresses.items + done, count) || worker_is_stopping())
            return;
    }
    saved_names_raise_level(saved, names->level);
}

static void save_lines(struct job *job)
{
    struct saving *saving = (struct saving *)job;
    const struct module *module = saving->module;
    struct names names;
    struct dwarf_allowance allowance = {.limit = saving->saver->spare_memory()};
    names_open(&names, module, saving->file ? saving->file : module_reopen(module), USE_LOCAL_FILES,
               &allowance);
    saving->file = NULL;
    save_from(&names, module->saved, saving->addresses);
    names_close(&names);
}

static void save_jit_names(struct job *job)
{
    struct saving *saving = (struct saving *)job;
    perf_map_index(&saving->perf_map);
    VEC_EACH (address, &saving->addresses) {
        struct source_line line;
        if (perf_map_describe(&saving->perf_map, *address, &line))
            saved_names_put(saving->module->saved, *address, &line, 1, true);
    }
}

static void destroy_saving(struct job *job)
{
    struct saving *saving = (struct saving *)job;
    elf_file_destroy(saving->file);
    perf_map_release(&saving->perf_map);
    VEC_FREE(&saving->addresses);
    saving->saver->copied_bytes -= saving->copied_bytes;
    saved_names_end_job(saving->module->saved);
    module_drop(saving->module);
    free(saving);
}

static struct saving *create_saving(struct name_saver *saver, const struct module *module,
                                    void (*run)(struct job *job))
{
    struct saving *saving = xzalloc(1, sizeof *saving);
    saving->job.run = run;
    saving->job.destroy = destroy_saving;
    saving->saver = saver;
    saving->module = module_keep(module);
    saving->addresses = saved_names_list_unfinished(module->saved);
    saved_names_begin_job(module->saved);
    return saving;
}

static void submit(struct saving *saving)
{
    saving->saver->copied_bytes += saving->copied_bytes;
    worker_add(saving->saver->worker, &saving->job);
    job_release(&saving->job);
}

static uint64_t room_for_copy(const struct name_saver *saver, int fd)
{
    struct stat status;
    bool is_recent = fstat(fd, &status) == 0 && status.st_ctime + RECENT_SECONDS > time(NULL);
    return min_u64(saver->max_copied_bytes - saver->copied_bytes,
                   is_recent ? UINT64_MAX : MAX_OLD_BYTES);
}

/* An image from memory is never closed, and needs no saving. */
static struct elf_file *duplicate_file(const struct module *module)
{
    return module->elf->image.fd >= 0 ? elf_file_duplicate(module->elf) : NULL;
}

static void save_symbols(const struct module *module)
{
    address_list addresses = saved_names_take_new(module->saved);
    struct names names;
    names_open(&names, module, duplicate_file(module), USE_SYMBOL_TABLES, NULL);
    names_add_table(&names, prefetch_debug_table(module->elf));
    if (names.own)
        save_from(&names, module->saved, addresses);
    names_close(&names);
    VEC_FREE(&addresses);
}

bool name_saver_save(struct name_saver *saver, const struct module *module, bool may_keep_file)
{
    save_symbols(module);
    struct elf_file *file = module->elf->image.has_dwarf ? duplicate_file(module) : NULL;
    if (!file)
        return false;
    size_t copied_bytes = 0;
    struct elf_file *copy = debug_copy(file, room_for_copy(saver, file->image.fd), &copied_bytes);
    if (copy || !may_keep_file) {
        elf_file_destroy(file);
        file = copy;
    }
    if (!file)
        return false;
    struct saving *saving = create_saving(saver, module, save_lines);
    saving->file = file;
    saving->copied_bytes = copied_bytes;
    submit(saving);
    return true;
}

void name_saver_save_jit(struct name_saver *saver, const struct module *jit)
{
    if (name_saver_has_work(jit)) {
        struct saving *saving = create_saving(saver, jit, save_jit_names);
        perf_map_open(&saving->perf_map, jit);
        if (saving->perf_map.stamp.size <= saver->max_copied_bytes - saver->copied_bytes) {
            saving->copied_bytes = saving->perf_map.stamp.size;
            perf_map_read(&saving->perf_map);
        }
        submit(saving);
    }
    saved_names_raise_level(jit->saved, NAMES_NONE);
}

void name_saver_finish(struct name_saver *saver, const struct module *module)
{
    submit(create_saving(saver, module, save_lines));
}

static void close_origin(struct job *job)
{
    origin_close(((struct closing *)job)->origin);
}

static void destroy_closing(struct job *job)
{
    free(job);
}

void name_saver_close_origin(struct name_saver *saver, struct origin *origin)
{
    struct closing *closing = xzalloc(1, sizeof *closing);
    closing->job.run = close_origin;
    closing->job.destroy = destroy_closing;
    closing->origin = origin;
    worker_add(saver->worker, &closing->job);
    job_release(&closing->job);
}
