/* C++ and Rust names for people. */
#pragma once

#include "base/common.h"

/* By the C++ ABI, or by Rust's own scheme. */
static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The name as pprof shortens it, with no parameters, C++ template arguments or Rust hash; for the
 * caller to free. NULL if it is not a mangled one. */
char *demangle(const char *name);
