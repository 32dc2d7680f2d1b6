/* Runs a test in an empty working directory, which is also $TMPDIR. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

#include "tests/unit/unit.h"

static inline int scratch_enter(void **state)
{
    char *directory = xstring("/tmp/cmemprof-test.XXXXXX");
    *state = directory;
    return mkdtemp(directory) && chdir(directory) == 0 ? setenv("TMPDIR", directory, 1) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    int result = chdir("/") | nftw(*state, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}
