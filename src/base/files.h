/* Opening files whose paths another process has chosen. */
#pragma once

#include "base/common.h"

#define OUR_ROOT (-1)

/* Opens a regular file for reading, or returns -1. Other types are refused, since opening a FIFO or
 * a device could block or have side effects. `root` is OUR_ROOT, or a descriptor of the directory
 * in which the path and its symbolic links are resolved. */
int files_open_regular(int root, const char *path);
