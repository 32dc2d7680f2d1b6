#include "ptrace/restart.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "ptrace/descriptor.h"

/* Debian 11's headers lack this number. New system calls have the same one on every CPU. */
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* A thread can be woken for a signal that another thread then dequeues. Its call returns EINTR with
 * no ptrace stop, unless it runs under PTRACE_SYSCALL. So a thread whose call is interrupted
 * repeatedly stays under PTRACE_SYSCALL for this many more calls. */
#define EXTRA_CALLS_TO_TRACE 32

enum timeout_kind {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,
    TIMEOUT_RECEIVE, /* the argument is a socket */
    TIMEOUT_SEND,
    TIMEOUT_URING,
};

static const struct restartable {
    long syscall;
    enum timeout_kind timeout;
    unsigned argument;
    long timeout_result;
} RESTARTABLE[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 4, 0},
#endif
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 4, 0},
    {SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 4, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 3, -EAGAIN},
    {SYS_semop, TIMEOUT_NONE, 1, 0},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 4, -EAGAIN},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 5, 0},
    {SYS_io_uring_enter, TIMEOUT_URING, 5, -ETIME},
    {SYS_accept, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_accept4, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_read, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_readv, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_recvfrom, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_recvmsg, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_recvmmsg, TIMEOUT_RECEIVE, 1, -EAGAIN},
    {SYS_connect, TIMEOUT_SEND, 1, -EINPROGRESS},
    {SYS_write, TIMEOUT_SEND, 1, -EAGAIN},
    {SYS_writev, TIMEOUT_SEND, 1, -EAGAIN},
    {SYS_sendto, TIMEOUT_SEND, 1, -EAGAIN},
    {SYS_sendmsg, TIMEOUT_SEND, 1, -EAGAIN},
    {SYS_sendmmsg, TIMEOUT_SEND, 1, -EAGAIN},
    {SYS_sendfile, TIMEOUT_SEND, 1, -EAGAIN},
};

/* The kernel restarts these by itself, with the time that is left. */
static const long SEAMLESS[] = {
#ifdef SYS_pause
    SYS_pause,           SYS_poll,          SYS_select,
#endif
    SYS_ppoll,           SYS_pselect6,      SYS_futex,  SYS_nanosleep, SYS_clock_nanosleep,
    SYS_restart_syscall, SYS_rt_sigsuspend, SYS_wait4,  SYS_waitid,
};

/* The kernel restarts these too, or a signal handler ends them. */
static const long OTHER_WAITS[] = {
    SYS_openat,          SYS_ioctl,        SYS_fcntl,    SYS_flock,     SYS_preadv2,
    SYS_pwritev2,        SYS_splice,       SYS_tee,      SYS_msgrcv,    SYS_msgsnd,
    SYS_mq_timedreceive, SYS_mq_timedsend, SYS_vmsplice, SYS_getrandom, SYS_io_pgetevents,
};

static const struct restartable *find_restartable(long syscall)
{
    for (size_t i = 0; i < COUNT_OF(RESTARTABLE); i++) {
        if (RESTARTABLE[i].syscall == syscall)
            return &RESTARTABLE[i];
    }
    return NULL;
}

static uint64_t to_nanoseconds(time_t seconds, uint64_t nanoseconds)
{
    return (uint64_t)seconds > UINT32_MAX ? NEVER : (uint64_t)seconds * SECOND + nanoseconds;
}

static uint64_t timespec_timeout(struct call_thread thread, uint64_t address)
{
    struct timespec time;
    if (!address || memory_handle_read(thread.memory, thread.tid, address, &time, sizeof time) < 0)
        return NEVER;
    return to_nanoseconds(time.tv_sec, (uint64_t)time.tv_nsec);
}

static uint64_t socket_timeout(struct call_thread thread, int target_fd, int option)
{
    struct timeval time = {0};
    socklen_t size = sizeof time;
    int fd = descriptor_copy(thread.pid, thread.tid, target_fd);
    if (fd < 0)
        return NEVER;
    getsockopt(fd, SOL_SOCKET, option, &time, &size);
    close(fd);
    uint64_t timeout = to_nanoseconds(time.tv_sec, (uint64_t)time.tv_usec * MICROSECOND);
    return timeout ? timeout : NEVER;
}

static uint64_t uring_timeout(struct call_thread thread, uint64_t flags, uint64_t extended_argument)
{
    /* With flags above KNOWN_FLAGS, the timeout may be absolute or in a registered buffer. */
    enum {
        EXTENDED_ARGUMENT = 1 << 3,
        KNOWN_FLAGS = (1 << 5) - 1,
        TIMESPEC_POINTER_AT = 16
    };
    uint64_t address;
    if (!(flags & EXTENDED_ARGUMENT) || (flags & ~(uint64_t)KNOWN_FLAGS) ||
        memory_handle_read(thread.memory, thread.tid, extended_argument + TIMESPEC_POINTER_AT,
                           &address, sizeof address) < 0)
        return NEVER;
    return timespec_timeout(thread, address);
}

static uint64_t timeout_of(const struct restartable *call, const struct registers *registers,
                           struct call_thread thread)
{
    uint64_t argument = registers_syscall_argument(registers, call->argument);
    switch (call->timeout) {
    case TIMEOUT_MILLISECONDS:
        return (int)argument < 0 ? NEVER : (uint32_t)argument * MILLISECOND;
    case TIMEOUT_TIMESPEC:
        return timespec_timeout(thread, argument);
    case TIMEOUT_RECEIVE:
        return socket_timeout(thread, (int)argument, SO_RCVTIMEO);
    case TIMEOUT_SEND:
        return socket_timeout(thread, (int)argument, SO_SNDTIMEO);
    case TIMEOUT_URING:
        return uring_timeout(thread, (uint32_t)registers_syscall_argument(registers, 4), argument);
    default:
        return NEVER;
    }
}

void restart_on_pause(struct restart *restart, struct call_thread thread,
                      struct registers registers)
{
    const struct restartable *call = find_restartable(registers_syscall(&registers));
    long result = (long)registers_result(&registers);
    if (!call || !(result == -EINTR || (restart->active && result == -ERESTARTNOHAND))) {
        /* A restarted call that is about to be entered again is still the same call. */
        restart->active = restart->active && registers_sp(&registers) == restart->sp;
        return;
    }

    uint64_t now = clock_now();
    if (!restart->active) {
        uint64_t timeout = timeout_of(call, &registers, thread);
        uint64_t start = restart->entered ? restart->entered : now;
        restart->active = true;
        restart->syscall = call->syscall;
        restart->sp = registers_sp(&registers);
        restart->deadline = timeout == NEVER ? NEVER : start + timeout;
    } else if (result == -EINTR && now < restart->deadline) {
        restart->extra_calls_to_trace = EXTRA_CALLS_TO_TRACE;
    }
    restart->entered = 0;
    restart->active = now < restart->deadline;
    registers_set_result(&registers,
                         (uint64_t)(restart->active ? -ERESTARTNOHAND : call->timeout_result));
    registers_write(thread.tid, &registers);
}

void restart_on_syscall(struct restart *restart, pid_t tid, const struct registers *registers)
{
    if (registers_entering_syscall(registers)) {
        restart->active = restart->active && registers_syscall(registers) == restart->syscall &&
                          registers_sp(registers) == restart->sp;
        restart->entered = clock_now();
        /* The timeout is due, but this stop has cancelled any PTRACE_INTERRUPT sent for it. */
        if (restart->active && restart->entered >= restart->deadline)
            ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    } else if ((long)registers_result(registers) == -EINTR &&
               find_restartable(registers_syscall(registers))) {
        /* The kernel restarts calls only on its signal-delivery path. An interrupt sends the thread
         * there, and restart_on_pause() then sets the result. */
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    } else {
        restart->active = false;
        restart->entered = 0;
        restart->extra_calls_to_trace -= restart->extra_calls_to_trace > 0;
    }
}

static bool is_among(long syscall, const long *syscalls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (syscalls[i] == syscall)
            return true;
    }
    return false;
}

bool restart_covers(long syscall)
{
    return find_restartable(syscall) != NULL;
}

bool restart_knows_to_wait(long syscall)
{
    return restart_covers(syscall) || is_among(syscall, SEAMLESS, COUNT_OF(SEAMLESS)) ||
           is_among(syscall, OTHER_WAITS, COUNT_OF(OTHER_WAITS));
}

bool restart_is_seamless(const struct kernel_entry *call)
{
    if (is_among(call->syscall, SEAMLESS, COUNT_OF(SEAMLESS)))
        return true;
    const struct restartable *ours = find_restartable(call->syscall);
    return ours && ours->timeout == TIMEOUT_MILLISECONDS &&
           (int)call->arguments[ours->argument - 1] < 0;
}

void restart_watch_next_call(struct restart *restart)
{
    restart->extra_calls_to_trace = 1;
}

void restart_watch_many_calls(struct restart *restart)
{
    restart->extra_calls_to_trace = EXTRA_CALLS_TO_TRACE;
}

bool restart_is_watching(const struct restart *restart)
{
    return restart->active || restart->extra_calls_to_trace > 0;
}

uint64_t restart_deadline(const struct restart *restart)
{
    return restart->active ? restart->deadline : NEVER;
}
