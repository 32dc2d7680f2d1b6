/* The system calls that create the gate's mappings. The same code runs them in the target, and in a
 * child of ours to test them against the target's seccomp filter. */
#pragma once

#include "arch/stub.h"
#include "ptrace/seccomp.h"

struct syscall_runner {
    long (*call)(struct syscall_runner *runner, struct stub_call call);
    void *context;
    uint64_t name;                      /* the address of GATE_NAME */
    const char *volatile *syscall_name; /* is set before each call */
};

/* Each returns a descriptor or an address, or -errno. */
long mappings_open(struct syscall_runner *runner);
long mappings_create(struct syscall_runner *runner, int fd, uint64_t shared_size);
long mappings_renew(struct syscall_runner *runner, int fd, uint64_t start, uint64_t shared_size);
long mappings_add_island(struct syscall_runner *runner, uint64_t address);

/* Makes every system call that we, the stub or the gate make in a target. */
seccomp_trial mappings_trial, mappings_trial_hands_off;
