/* Writes an output file. A regular file is replaced atomically, also behind a symbolic link; a pipe
 * or a device is written in place. The caller must have SIGPIPE and SIGXFSZ blocked or ignored. */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"

#define FILE_STDOUT "-"

/* Checks that the path can be written. Does not block, and does nothing that the reader of a pipe
 * could notice. */
MUST_CHECK int file_check(const char *path, struct failure *why);

bool file_is_terminal(const char *path);

/* False for stdout, a pipe or a device, where a second write would append instead of replace. */
bool file_is_replaceable(const char *path);

/* True if what was written there can be read back by the same path. */
bool file_is_regular(const char *path);

MUST_CHECK int file_write(const char *path, const struct buffer *contents, struct failure *why);

/* Writes a new, private file STEM.XXXXXX.EXTENSION in the first of $TMPDIR, /tmp, /var/tmp,
 * /dev/shm and the current directory where that works. Returns its path, which the caller frees, or
 * NULL. */
char *file_rescue(const char *stem, const char *extension, const struct buffer *contents);
