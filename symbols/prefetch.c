#include "symbols/prefetch.h"

#include <unistd.h>

#include "symbols/debug_files/debug_file.h"
#include "symbols/dwarf/debug_frame.h"

/* The tracing thread reads a table of up to this size itself. */
#define SMALL_TABLE_BYTES (UINT64_C(1) << 20)

struct symbol_job {
    struct job job;
    const struct module *module;
    bool uses_debug_files;
    struct debug_file mini, debug;
};

static struct symbol_job *finished(struct job *job)
{
    return job && job->done ? (struct symbol_job *)job : NULL;
}

static void touch(const volatile uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        (void)bytes[at];
}

static void bring_into_memory(struct symbol_table table)
{
    touch(table.entries, table.count * sizeof(Elf64_Sym));
    touch((const uint8_t *)table.strings, table.strings_size);
}

static void read_files(struct job *base)
{
    struct symbol_job *job = (struct symbol_job *)base;
    struct elf_file *own = module_reopen(job->module);
    if (own)
        bring_into_memory(symbol_table_of(own->elf));
    if (own && job->uses_debug_files)
        job->mini = debug_file_unpack(own->elf);
    elf_file_destroy(own);
    if (job->uses_debug_files)
        job->debug = debug_file_find(job->module, false);
    bring_into_memory(symbol_table_of(job->debug.elf));
}

static void download(struct job *base)
{
    struct symbol_job *job = (struct symbol_job *)base;
    job->debug = debug_file_find(job->module, true);
    bring_into_memory(symbol_table_of(job->debug.elf));
}

static void destroy(struct job *base)
{
    struct symbol_job *job = (struct symbol_job *)base;
    debug_file_close(&job->mini);
    debug_file_close(&job->debug);
    module_drop(job->module);
    free(job);
}

static struct job *start(struct worker *worker, void (*run)(struct job *job),
                         const struct module *module, bool uses_debug_files)
{
    struct symbol_job *job = xzalloc(1, sizeof *job);
    job->job.run = run;
    job->job.destroy = destroy;
    job->module = module_keep(module);
    job->uses_debug_files = uses_debug_files;
    worker_add(worker, &job->job);
    return &job->job;
}

static void forget(struct job **job)
{
    job_release(*job);
    *job = NULL;
}

static void forget_if_rewritten(struct job **job)
{
    if (finished(*job) && !debug_file_is_intact(&finished(*job)->debug))
        forget(job);
}

static struct prefetch_progress advance(const struct module *module, bool use_debug_files)
{
    struct prefetch_progress done = {PREFETCH_DONE, 0};
    struct elf_file *file = module->elf;
    use_debug_files &= file->image.symtab_size == 0;
    if (!use_debug_files && file->image.symtab_size <= SMALL_TABLE_BYTES)
        return done;

    const struct background *background = module->origin->background;
    forget_if_rewritten(&file->reading);
    if (!file->reading)
        file->reading = start(background->reader, read_files, module, use_debug_files);
    if (!file->reading->done)
        return (struct prefetch_progress){PREFETCH_READING, file->reading->added_at};
    if (!use_debug_files || finished(file->reading)->debug.elf || !module->is_main ||
        !module->origin->search->debuginfod)
        return done;

    forget_if_rewritten(&file->download);
    if (!file->download)
        file->download = start(background->downloader, download, module, true);
    return file->download->done
               ? done
               : (struct prefetch_progress){PREFETCH_DOWNLOADING, file->download->added_at};
}

struct prefetch_progress prefetch_symbols(const struct module *module, bool use_debug_files)
{
    struct elf_file *file = module->elf;
    if (!file || !file->elf || !module->origin)
        return (struct prefetch_progress){PREFETCH_DONE, 0};
    const struct job *frames = debug_frame_prefetch(module);
    struct prefetch_progress progress = advance(module, use_debug_files);
    return frames && !frames->done && progress.state != PREFETCH_READING
               ? (struct prefetch_progress){PREFETCH_READING, frames->added_at}
               : progress;
}

static struct symbol_table table_of(const struct debug_file *file)
{
    return symbol_table_of(debug_file_is_intact(file) ? file->elf : NULL);
}

struct symbol_table prefetch_debug_table(struct elf_file *file)
{
    const struct symbol_job *read = finished(file->reading), *fetched = finished(file->download);
    struct symbol_table table = {0};
    if (fetched)
        table = table_of(&fetched->debug);
    if (read && !table.count)
        table = table_of(&read->debug);
    return read && !table.count ? table_of(&read->mini) : table;
}

void prefetch_tables(struct elf_file *file, struct symbol_table tables[TABLE_COUNT])
{
    symbol_tables_find(&file->image, file->elf, tables);
    if (tables[TABLE_FULL].count == 0 || (file->reading && !file->reading->done))
        tables[TABLE_FULL] = prefetch_debug_table(file);
}

void prefetch_release(struct elf_file *file)
{
    const struct symbol_job *read = finished(file->reading), *fetched = finished(file->download);
    if (!read || read->debug.elf || read->mini.elf)
        forget(&file->reading);
    if (fetched && fetched->debug.elf) /* a download goes on, for the program's next run */
        forget(&file->download);
}
