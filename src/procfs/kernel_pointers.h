/* The values that the kernel keeps for a process, and hands back later: the data of its epoll
 * registrations and of its POSIX timers. One of them may be the only pointer to a block. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef VEC(uint64_t) word_list;

void kernel_pointers_read(pid_t tid, word_list *words);
