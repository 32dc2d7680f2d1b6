/* Reading the files and directories of /proc and /sys. */
#pragma once

#include "base/vec.h"

/* The whole of a file of unknown size, NUL-terminated, for the caller to free; or NULL with errno
 * set. `size` may be NULL. */
char *procfs_read(size_t *size, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* The same for the rest of a file that is open. */
char *procfs_read_open(int fd, size_t *size);

/* Ids of processes, threads or descriptors. */
typedef VEC(int) id_list;

/* Appends the entries of a directory whose names are numbers. Returns 0 or -errno. */
int procfs_list_ids(const char *directory, id_list *ids);

/* A number in the `stat` file of a process's or a thread's directory, or 0. Fields count from 1, as
 * in proc(5), and it must come after the name. */
uint64_t procfs_stat_field(const char *directory, int field);
