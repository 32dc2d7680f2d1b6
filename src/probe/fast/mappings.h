/* The system calls that make the gate's memory. The same code makes them in the target, and tries
 * them against its seccomp filter. */
#pragma once

#include "arch/stub.h"
#include "ptrace/seccomp.h"

struct syscall_runner {
    long (*call)(struct syscall_runner *runner, struct stub_call call);
    void *context;
    uint64_t name;                      /* the address of GATE_NAME */
    const char *volatile *syscall_name; /* is set to the name of each call before it is made */
};

/* Each returns a descriptor or an address, or -errno. */
long mappings_open(struct syscall_runner *runner);
long mappings_create(struct syscall_runner *runner, int fd, uint64_t shared_size);
long mappings_renew(struct syscall_runner *runner, int fd, uint64_t start, uint64_t shared_size);
long mappings_add_island(struct syscall_runner *runner, uint64_t address);

/* Makes every system call that we, the stub or the gate make in a target. */
seccomp_trial mappings_trial;
