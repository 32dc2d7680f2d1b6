/* The symbolizer: turns addresses into functions, files and lines. It is slow, so it is never used
 * while a target waits.
 *
 * A namer shares no mutable state with the elf_file that it reads, so one thread may symbolize
 * while another unwinds. It caches what it has parsed; modules must outlive it. */
#pragma once

#include "symbols/module.h"

struct namer;

struct source_line {
    const char *function;    /* demangled, for display; never NULL */
    const char *system_name; /* the linkage name; never NULL */
    const char *file;        /* "" if unknown */
    uint32_t line;           /* 0 if unknown */
    uint32_t start_line;     /* of the function; 0 if unknown */
};

#define NAMER_MAX_LINES 64

struct namer *namer_create(void);

/* A namer for when memory is short. It uses only what it can read in place: the modules' own symbol
 * tables and Go's pclntab. So it gives no lines for C, and no names for generated code. */
struct namer *namer_create_frugal(void);

void namer_destroy(struct namer *namer);

/* Symbolizes an address in the process, from Go's pclntab, DWARF, the symbol tables or a perf map.
 * Inlined callees come first, innermost first, and the function that contains them last. Returns
 * the number of lines: 0 if the address has no name. The strings last as long as the namer. */
size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES]);

/* Makes the namer check the perf maps again on their next use, since a JIT appends to them. */
void namer_refresh(struct namer *namer);

struct name_quality {
    enum {
        NAMES_NONE,
        NAMES_OF_EXPORTS,
        NAMES_OF_FUNCTIONS,
        NAMES_FROM_GO_TABLE, /* with lines, but only for the Go code */
        NAMES_WITH_LINES,
    } level;
    const char *source; /* the debug file, or NULL */
};

struct name_quality namer_quality(struct namer *namer, const struct module *module);
