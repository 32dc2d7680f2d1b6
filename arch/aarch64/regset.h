/* One of a stopped thread's register sets, by the type of its note. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Returns how many bytes it has read, or -errno. */
static inline int regset_read(pid_t tid, long type, void *bytes, size_t size)
{
    struct iovec set = {bytes, size};
    return ptrace(PTRACE_GETREGSET, tid, type, &set) < 0 ? -errno : (int)set.iov_len;
}

static inline int regset_write(pid_t tid, long type, const void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, type, &(struct iovec){(void *)bytes, size}) < 0 ? -errno
                                                                                         : 0;
}
