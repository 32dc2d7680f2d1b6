/* Opening files whose paths another process has chosen. */
#pragma once

#include "base/common.h"

#define OUR_ROOT (-1)

/* Opens a regular file for reading, or gives -1: a FIFO or a device could block or act. `root` is
 * OUR_ROOT, or a directory that the path and its links cannot leave. */
int files_open_regular(int root, const char *path);
