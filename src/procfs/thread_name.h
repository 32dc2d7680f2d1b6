/* The name of a thread, from /proc/TID/comm. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* The kernel cuts a longer name short. */
#define THREAD_NAME_MAX 15

/* Any bytes, followed by NULs. */
struct thread_name {
    char text[THREAD_NAME_MAX + 2];
};

/* Returns a descriptor, or -1. Reading it again costs a fraction of what opening it does. */
int thread_name_open(pid_t tid);

/* Both give "" if the name cannot be read. */
struct thread_name thread_name_read_open(int fd);
struct thread_name thread_name_read(pid_t tid);
