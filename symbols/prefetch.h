/* Gets a module's symbol tables ready for module_find_functions(), in the background. That is
 * needed for those that may be slow to come: a large table from a disk, MiniDebugInfo, and a debug
 * file from a disk or from debuginfod. A module's own .debug_frame is converted meanwhile. All of
 * this is for the tracing thread alone. */
#pragma once

#include "symbols/elf/symbol_table.h"
#include "symbols/module.h"

struct prefetch_progress {
    enum {
        PREFETCH_DONE,
        PREFETCH_READING,
        PREFETCH_DOWNLOADING,
    } state;
    uint64_t since; /* when that state began */
};

/* Starts whatever is needed next, so call it until it is done. A worker signals its wakeup after
 * each step. debuginfod is asked only about an executable. */
struct prefetch_progress prefetch_symbols(const struct module *module, bool use_debug_files);

/* As symbol_tables_find(), but the full table is empty while it is being read, and is that of a
 * debug file if the file has none. */
void prefetch_tables(struct elf_file *file, struct symbol_table tables[TABLE_COUNT]);

/* The fullest of the prefetched tables; it may be empty. */
struct symbol_table prefetch_debug_table(struct elf_file *file);

/* Closes the debug files. That none was found is remembered. */
void prefetch_release(struct elf_file *file);
