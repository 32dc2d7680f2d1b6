/* What is known of the source of an address, and how much can be known for a module. */
#pragma once

#include "base/common.h"

struct source_line {
    const char *function;    /* for display; never NULL. namer_describe() demangles it */
    const char *system_name; /* the linkage name; never NULL */
    const char *file;        /* "" if unknown */
    uint32_t line;           /* 0 if unknown */
    uint32_t start_line;     /* of the function; 0 if unknown */
};

#define NAMER_MAX_LINES 64

enum name_level {
    NAMES_NONE,
    NAMES_OF_EXPORTS,
    NAMES_OF_FUNCTIONS,
    NAMES_FROM_GO_TABLE, /* with lines, but only for the Go code */
    NAMES_WITH_LINES,
};
