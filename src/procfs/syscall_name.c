#include "procfs/syscall_name.h"

#include <stddef.h>
#include <sys/syscall.h>

#include "base/common.h"

/* Debian 11's headers lack these numbers. New system calls have the same one on every CPU. */
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

#define NAMED(call) [SYS_##call] = #call

/* clang-format off */
static const char *const NAMES[] = {
    NAMED(accept), NAMED(accept4), NAMED(clock_nanosleep), NAMED(clone), NAMED(clone3),
    NAMED(close), NAMED(connect), NAMED(copy_file_range), NAMED(epoll_pwait), NAMED(epoll_pwait2),
    NAMED(execve), NAMED(execveat), NAMED(exit), NAMED(exit_group), NAMED(fallocate), NAMED(fcntl),
    NAMED(fdatasync), NAMED(flock), NAMED(fsync), NAMED(ftruncate), NAMED(futex),
    NAMED(futex_waitv), NAMED(getdents64), NAMED(getrandom), NAMED(io_getevents),
    NAMED(io_pgetevents), NAMED(io_submit), NAMED(io_uring_enter), NAMED(ioctl), NAMED(madvise),
    NAMED(mlock), NAMED(mmap), NAMED(mprotect), NAMED(mq_timedreceive), NAMED(mq_timedsend),
    NAMED(msgrcv), NAMED(msgsnd), NAMED(msync), NAMED(munmap), NAMED(nanosleep), NAMED(newfstatat),
    NAMED(openat), NAMED(ppoll), NAMED(pread64), NAMED(preadv), NAMED(preadv2), NAMED(pselect6),
    NAMED(pwrite64), NAMED(pwritev), NAMED(pwritev2), NAMED(read), NAMED(readv), NAMED(recvfrom),
    NAMED(recvmmsg), NAMED(recvmsg), NAMED(restart_syscall), NAMED(rt_sigsuspend),
    NAMED(rt_sigtimedwait), NAMED(semop), NAMED(semtimedop), NAMED(sendfile), NAMED(sendmmsg),
    NAMED(sendmsg), NAMED(sendto), NAMED(splice), NAMED(statx), NAMED(sync), NAMED(syncfs),
    NAMED(tee), NAMED(unlinkat), NAMED(vmsplice), NAMED(wait4), NAMED(waitid), NAMED(write),
    NAMED(writev),
#ifdef SYS_fork /* newer CPUs have none of these */
    NAMED(epoll_wait), NAMED(fork), NAMED(open), NAMED(pause), NAMED(poll), NAMED(select),
    NAMED(vfork),
#endif
};
/* clang-format on */

const char *syscall_name(long number)
{
    return (unsigned long)number < COUNT_OF(NAMES) ? NAMES[number] : NULL;
}
