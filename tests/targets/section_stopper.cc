// A second source file of section.c, in C++, which must share the open section with it.
#include "../../contrib/section/cmemprof.h"

extern "C" int stop_from_cxx(const char *path)
{
    return cmemprof_stop(path);
}
