#include "output/files/home.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

const char *home_of_tilde(const char *path)
{
    return strncmp(path, "~/", 2) == 0 && access("~", F_OK) < 0 ? getenv("HOME") : NULL;
}

char *home_expand(const char *path)
{
    const char *home = home_of_tilde(path);
    return home ? xformat("%s%s", home, path + 1) : xstring(path);
}
