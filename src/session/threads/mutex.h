/* Tells whether a thread that waits on a futex waits for one of glibc's pthread mutexes. */
#pragma once

#include "arch/registers.h"
#include "target/address_space.h"
#include "unwind/stack.h"

/* Of how many frames the stack needs the registers. */
#define MUTEX_RESTORED_FRAMES 3

struct mutex_wait {
    uint64_t mutex; /* its address; 0 if the thread waits for anything else */
    pid_t owner;    /* as the owner knows its own tid */
    bool is_shared; /* the owner may be in another process */
    bool has_timeout;
};

/* `registers` have the arguments of a call of futex() that has not returned. */
struct mutex_wait mutex_wait_find(const struct address_space *space,
                                  const struct registers *registers, const struct stack *stack);
