/* An LD_PRELOAD library for the tracer. It truncates the file $TRUNCATE on the way into FUNCTION,
 * a function of libdw that is about to read from a mapping of that file. */
#include <dlfcn.h>
#include <stdlib.h>

#include "target.h"

#ifndef FUNCTION
#define FUNCTION dwarf_begin_elf
#endif

typedef long any_function(long first, long second, long third);

any_function FUNCTION;

long FUNCTION(long first, long second, long third)
{
    const char *path = getenv("TRUNCATE");
    CHECK(path && truncate(path, 0) == 0);
    return ((any_function *)dlsym(RTLD_NEXT, STRINGIFY(FUNCTION)))(first, second, third);
}
