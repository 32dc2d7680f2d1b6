#include "ptrace/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PIDFD_THREAD, added in Linux 6.9. On older kernels a pidfd can only name the main thread, so
 * pidfd_getfd() fails once that thread has exited. */
#define ANY_THREAD O_EXCL

int descriptor_copy(pid_t pid, pid_t tid, int fd)
{
    int handle = (int)syscall(__NR_pidfd_open, tid, ANY_THREAD);
    if (handle < 0)
        handle = (int)syscall(__NR_pidfd_open, pid, 0);
    if (handle < 0)
        return -errno;
    int copy = (int)syscall(__NR_pidfd_getfd, handle, fd, 0);
    int error = errno;
    close(handle);
    return copy < 0 ? -error : copy;
}
