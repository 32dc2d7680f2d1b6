/* What /proc says about a process. */
#pragma once

#include <sys/types.h>

#include "base/failure.h"
#include "base/vec.h"

/* The whole of a file of unknown size, NUL-terminated, for the caller to free; or NULL with errno
 * set. `size` may be NULL. */
char *procfs_read(size_t *size, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* The text after "KEY:" and its blanks in a file such as /proc/PID/status, or NULL. */
const char *procfs_field(const char *text, const char *key);

/* The same as a decimal number, or `absent`. */
long procfs_number(const char *text, const char *key, long absent);

typedef VEC(pid_t) pid_list;

/* Appends the ids of the process's threads. */
MUST_CHECK int procfs_threads(pid_t pid, pid_list *tids);

/* The same where procfs is mounted at `proc`. */
MUST_CHECK int procfs_threads_at(const char *proc, pid_t pid, pid_list *tids);

/* Appends the children of all its threads. */
void procfs_children(pid_t pid, pid_list *children);

/* One entry of the auxiliary vector, or 0. */
uint64_t procfs_auxv(pid_t tid, uint64_t type);

/* The short name, and the command line joined by spaces, for the caller to free. Never NULL. */
char *procfs_name(pid_t pid);
char *procfs_command(pid_t pid);

struct mapping {
    struct range range;
    uint64_t offset;
    dev_t device;
    ino_t inode;
    bool readable, writable, executable, shared;
    bool deleted;
    const char *path; /* without " (deleted)"; "" if anonymous */
};

/* The mappings in order of address. All zeros is an empty list. */
struct maps {
    VEC(struct mapping) mappings;
    char *text;
};

/* Replaces the list. Give a live thread: a main thread that has exited has no mappings. */
MUST_CHECK int maps_read(pid_t tid, struct maps *maps);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

/* The nearest mapping at or before this one that holds the start of the same file. */
const struct mapping *maps_head_of(const struct maps *maps, const struct mapping *mapping);

void maps_release(struct maps *maps);

/* Replaces the list with the lines of a maps file, and takes `text` over. */
void maps_parse(char *text, struct maps *maps);
