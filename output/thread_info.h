/* What is known of one thread at one moment, apart from its stack. It holds no pointers. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

#define THREAD_INFO_NAME_SIZE 16
#define THREAD_INFO_SYSCALL_SIZE 24

enum run_state {
    RUN_STATE_UNKNOWN,
    RUN_STATE_RUNNING,
    RUN_STATE_SLEEPING,
    RUN_STATE_UNINTERRUPTIBLE, /* as for a disk, a vfork child or a freezer */
    RUN_STATE_STOPPED,         /* by job control */
    RUN_STATE_EXITED,          /* a main thread that waits for the others to end */
    RUN_STATE_COUNT,
};

/* Where the owner of an awaited mutex is. */
enum owner_place {
    OWNER_NONE,     /* no mutex is awaited */
    OWNER_LISTED,   /* among the process's threads */
    OWNER_GONE,     /* it has exited, or was a thread of the parent at the fork */
    OWNER_UNLISTED, /* it may be in another process, or be a thread that was not read */
    OWNER_PLACE_COUNT,
};

struct thread_info {
    pid_t tid;
    pid_t own_tid;                    /* as the thread knows it, in its own pid namespace */
    char name[THREAD_INFO_NAME_SIZE]; /* or "" */
    enum run_state state;
    char syscall[THREAD_INFO_SYSCALL_SIZE]; /* the system call that it waits in, or "" */

    uint64_t awaited_mutex; /* the address of the pthread mutex that it waits for, or 0 */
    pid_t mutex_owner;      /* a `tid` if it is listed, and otherwise an `own_tid`; or 0 */
    enum owner_place owner_place;
    bool has_timeout;   /* its wait for the mutex has a deadline */
    bool is_deadlocked; /* it is part of a cycle of such waits */
};

/* Such as "sleeping". */
const char *run_state_name(enum run_state state);

/* The state for a letter of /proc/PID/status. */
enum run_state run_state_of_letter(char letter);
