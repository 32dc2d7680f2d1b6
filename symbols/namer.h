/* The symbolizer: turns addresses into functions, files and lines. It is slow, so it is never used
 * while a target waits.
 *
 * A namer opens the modules' files for itself, so one thread may symbolize while another unwinds.
 * A file that has been rewritten since it was loaded gives no names. Modules must outlive it. */
#pragma once

#include "symbols/dwarf/dwarf_allowance.h"
#include "symbols/module.h"
#include "symbols/source_line.h"

struct namer;

struct namer *namer_create(void);

/* A namer that reads a file's DWARF only if the allowance, which must outlive it, has room for
 * that. Otherwise it names the address from the symbol tables, and keeps that result like any
 * other. */
struct namer *namer_create_within(struct dwarf_allowance *allowance);

/* A namer for when memory is short. It uses only what it can read in place: the modules' own symbol
 * tables and Go's pclntab. So it gives no lines for C, and no names for generated code. */
struct namer *namer_create_frugal(void);

void namer_destroy(struct namer *namer);

/* Symbolizes an address in the process, from Go's pclntab, DWARF, the symbol tables or a perf map.
 * Inlined callees come first, innermost first, and the function that contains them last. Returns
 * the number of lines: 0 if the address has no name. The strings last as long as the namer. */
size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES]);

/* Closes the files and frees their DWARF; the results so far are kept. Perf maps are checked again
 * on their next use, since a JIT appends to them. Call it after each profile: an open file keeps
 * its file system busy. */
void namer_refresh(struct namer *namer);

struct name_quality {
    enum name_level level;
    const char *source; /* the debug file, or NULL */
    bool was_lost;      /* the file had more to give, but has been removed or rewritten */
    bool lacked_memory; /* it has DWARF, for which the allowance had no room */
};

struct name_quality namer_quality(struct namer *namer, const struct module *module);
