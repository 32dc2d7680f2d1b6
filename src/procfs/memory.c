#include "procfs/memory.h"

#include <errno.h>
#include <sys/uio.h>

size_t memory_read_some(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)address, size};
    ssize_t done = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return done < 0 ? 0 : (size_t)done;
}

int memory_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    errno = EFAULT;
    return memory_read_some(tid, address, bytes, size) == size ? 0 : -errno;
}

int memory_write(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = {(void *)bytes, size}, remote = {(void *)address, size};
    errno = EFAULT;
    return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size ? 0 : -errno;
}
