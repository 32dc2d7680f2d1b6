/* The fields of /proc/PID/status that we use, as proc(5) describes them. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

enum id_kind {
    ID_REAL,
    ID_EFFECTIVE,
    ID_SAVED,
    ID_KINDS,
};

/* A field that the file lacks is 0. So is every field but `error` if the file cannot be read. */
struct status {
    int error; /* the errno of the read, or 0 */
    char name[128];
    char state;
    pid_t pid;           /* of the process that the thread belongs to */
    pid_t namespace_pid; /* the same, as the process sees it in its own pid namespace */
    pid_t parent;
    pid_t tracer; /* the id of the thread that traces it, or 0 */
    uint64_t threads;

    uint64_t uid[ID_KINDS], gid[ID_KINDS];
    uint64_t permitted_capabilities, effective_capabilities;
    uint64_t seccomp_mode;
    uint64_t seccomp_filters; /* how many; given from Linux 5.9 on */

    uint64_t blocked_signals, ignored_signals, caught_signals; /* signal N is bit N - 1 */

    /* In bytes. A thread that has exited, or a kernel thread, has no memory. */
    bool has_memory;
    uint64_t size, peak_size; /* of the address space, in bytes */
    uint64_t rss_anonymous, rss_file, rss_shared;
    uint64_t swap, locked;
    uint64_t data; /* private and writable mappings, resident or not */
};

/* Of a process or a thread. */
struct status status_read(pid_t tid);

/* The same for the file "status" in a directory, such as "/proc/self". */
struct status status_read_in(const char *directory_format, ...) PRINTF_LIKE(1, 2);

struct status status_parse(const char *text);

/* False if the thread is a zombie, is dead or is gone. */
static inline bool status_is_alive(const struct status *status)
{
    return status->state && status->state != 'Z' && status->state != 'X';
}
