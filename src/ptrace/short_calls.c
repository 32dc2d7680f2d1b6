#include "ptrace/short_calls.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/number.h"
#include "procfs/file.h"

static uint64_t vector_size(struct call_thread thread, uint64_t address, uint64_t count)
{
    struct iovec parts[IOV_MAX];
    uint64_t size = 0;
    if (count > IOV_MAX ||
        memory_handle_read(thread.memory, thread.tid, address, parts, count * sizeof *parts) < 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

static uint64_t message_size(struct call_thread thread, uint64_t address)
{
    struct msghdr message;
    if (memory_handle_read(thread.memory, thread.tid, address, &message, sizeof message) < 0)
        return 0;
    return vector_size(thread, (uint64_t)message.msg_iov, message.msg_iovlen);
}

/* How many bytes the call waits for on a blocking descriptor; 0 if it is of no such kind. */
static uint64_t size_awaited(struct call_thread thread, const struct registers *registers)
{
    uint64_t second = registers_syscall_argument(registers, 2);
    uint64_t third = registers_syscall_argument(registers, 3);
    uint64_t fourth = registers_syscall_argument(registers, 4);
    const uint64_t waiting = MSG_DONTWAIT | MSG_WAITALL;
    switch (registers_syscall(registers)) {
    case SYS_write:
        return third;
    case SYS_sendfile:
        return fourth;
    case SYS_sendmmsg: /* counts messages */
        return fourth & MSG_DONTWAIT ? 0 : third;
    case SYS_writev:
    case SYS_pwritev2:
        return vector_size(thread, second, third);
    case SYS_sendto:
        return fourth & MSG_DONTWAIT ? 0 : third;
    case SYS_sendmsg:
        return third & MSG_DONTWAIT ? 0 : message_size(thread, second);
    case SYS_recvfrom:
        return (fourth & waiting) == MSG_WAITALL ? third : 0;
    case SYS_recvmsg:
        return (third & waiting) == MSG_WAITALL ? message_size(thread, second) : 0;
    default:
        return 0;
    }
}

static bool is_nonblocking(pid_t tid, int fd)
{
    char *text = procfs_read(NULL, "/proc/%d/fdinfo/%d", tid, fd);
    const char *flags = text ? strstr(text, "flags:") : NULL;
    bool found = flags && number_at(flags + strlen("flags:"), 8) & O_NONBLOCK;
    free(text);
    return found;
}

bool short_call_is_ending(struct call_thread thread, const struct registers *registers)
{
    long done = (long)registers_result(registers);
    return done > 0 && (uint64_t)done < size_awaited(thread, registers) &&
           !is_nonblocking(thread.tid, (int)registers_syscall_argument(registers, 1));
}
