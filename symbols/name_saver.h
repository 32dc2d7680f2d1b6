/* Saves the names of a module's sampled addresses just before its file is closed.
 *
 * We may not keep the file of a process that has ended: its file system could not be unmounted, nor
 * its space freed. Usually the namer finds the file again by its path. In case it does not, the
 * tracing thread saves what one pass over the symbol table gives, and copies the DWARF if that is
 * small. A worker then takes the lines from the copy, and frees it. */
#pragma once

#include "symbols/module.h"

struct name_saver;

/* `spare_memory` gives the bytes that it may take just now. */
struct name_saver *name_saver_create(uint64_t (*spare_memory)(void));

/* Call this before any module or origin that it was given is freed. */
void name_saver_destroy(struct name_saver *saver);

/* Whether the module has sampled addresses that have not been saved yet. */
bool name_saver_has_work(const struct module *module);

/* The module's file must still be open. With `may_keep_file`, DWARF that is too large to copy is
 * read from the file, which stays open until the worker is done. Returns false if better names may
 * be had from the file or from a debug file. */
bool name_saver_save(struct name_saver *saver, const struct module *module, bool may_keep_file);

/* For a process that has ended. Its perf map is not read again: the pid may be reused. */
void name_saver_save_jit(struct name_saver *saver, const struct module *jit);

/* Has the worker name the module from the files that it finds through the module's origin. */
void name_saver_finish(struct name_saver *saver, const struct module *module);

/* Closes the origin once the worker has done its present jobs. */
void name_saver_close_origin(struct name_saver *saver, struct origin *origin);
