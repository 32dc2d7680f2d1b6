/* The system calls that make the gate's memory. The same code makes them in the target, and tries
 * them against its seccomp filter. */
#pragma once

#include "arch/stub.h"
#include "ptrace/seccomp.h"

struct caller {
    long (*call)(struct caller *caller, struct stub_call call);
    void *context;
    uint64_t name;               /* the address of GATE_NAME */
    const char *volatile *doing; /* is set to the name of each call before it is made */
};

/* Each returns a descriptor or an address, or -errno. */
long mappings_open(struct caller *caller);
long mappings_create(struct caller *caller, int fd, uint64_t shared_size);
long mappings_renew(struct caller *caller, int fd, uint64_t start, uint64_t shared_size);
long mappings_add_island(struct caller *caller, uint64_t address);

/* Makes every system call that we, the stub or the gate make in a target. */
seccomp_trial mappings_trial;
