/* Reading pprof files: ours, with or without facts, and those of other programs such as Go's. */
#pragma once

#include "base/failure.h"
#include "output/profile.h"

/* The most bytes that a file may have, before and after gunzip. */
#define PPROF_SIZE_LIMIT (UINT64_C(256) << 20)

/* The most memory that reading one may take. A small file can stand for very large structs. */
#define PPROF_MEMORY_LIMIT (UINT64_C(1) << 30)

/* `path` may be "-" for stdin. A failure names the file, and has a remedy. The file is untrusted:
 * whatever it holds, every format can render the result.
 *
 * A file without facts gives a profile whose `sampling.lacks_errors` is set, and whose call sites
 * are the leaves of its stacks.
 *
 * It takes at most `memory` bytes, and lowers that by about what the profile keeps. */
MUST_CHECK int pprof_read(const char *path, uint64_t *memory, struct profile **profile,
                          struct failure *why);
