/* The fields of /proc/PID/status that we use, as proc(5) describes them. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/types.h>

#include "base/common.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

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
    pid_t namespace_tid; /* of the thread, in that namespace */
    pid_t parent;
    pid_t tracer; /* the id of the thread that traces it, or 0 */
    uint64_t threads;
    uint64_t voluntary_switches;
    uint64_t is_dumping_core;

    uint64_t uid[ID_KINDS], gid[ID_KINDS];
    uint64_t permitted_capabilities, effective_capabilities, bounding_capabilities;
    uint64_t no_new_privileges;
    uint64_t seccomp_mode;
    uint64_t seccomp_filters; /* how many; given from Linux 5.9 on */

    /* Sets of SIGNAL_BIT(). The pending signals are those that were sent to this thread alone. */
    uint64_t pending_signals, blocked_signals, ignored_signals, caught_signals;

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

/* True if the thread is known to be a zombie, dead or gone. A file that we may not read proves
 * none of these. */
static inline bool status_has_ended(const struct status *status)
{
    return status->error ? status->error == ENOENT || status->error == ESRCH
                         : !status_is_alive(status);
}

/* Whether the process ignores the signal, by its own choice or by default. */
bool status_ignores(const struct status *status, int signal);

/* Whether the signal would end the process. False if the status could not be read. */
bool status_dies_of(const struct status *status, int signal);
