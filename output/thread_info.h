/* What is known of one thread at one moment, apart from its stack. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

#define THREAD_INFO_NAME_SIZE 16

struct thread_info {
    pid_t tid;
    char name[THREAD_INFO_NAME_SIZE];
    uint64_t awaited_mutex; /* the address of the pthread mutex that it waits for, or 0 */
    pid_t mutex_owner;      /* the thread that holds that mutex, or 0 */
    bool is_deadlocked;     /* it is part of a cycle of such waits */
};
