/* Demangles C++ and Rust names. */
#pragma once

#include "base/common.h"

/* Whether the name has the prefix of the Itanium C++ ABI, or of Rust's v0 mangling. */
static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The demangled name, shortened as pprof does: no parameters, C++ template arguments or Rust hash.
 * The caller frees it. NULL if the name is not mangled or cannot be demangled. */
char *demangle(const char *name);

/* The same for the name in a std::type_info, such as "N3foo3BarIiEE". NULL if it is not a type. */
char *demangle_type(const char *name);
