/* Duplicates a traced process's file descriptors into our own process. */
#pragma once

#include <sys/types.h>

/* A descriptor of ours for the same file as the process's `fd`, or -errno. */
int descriptor_copy(pid_t pid, pid_t tid, int fd);
