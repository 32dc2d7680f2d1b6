#include "procfs/memory_handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "procfs/file.h"
#include "procfs/memory.h"

const struct memory_handle NO_MEMORY_HANDLE = {-1, -1};

static int open_file_of(pid_t tid, const char *name, int mode)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return open(path, mode | O_CLOEXEC);
}

struct memory_handle memory_handle_open(pid_t tid)
{
    return (struct memory_handle){open_file_of(tid, "mem", O_RDWR),
                                  open_file_of(tid, "maps", O_RDONLY)};
}

void memory_handle_close(struct memory_handle *handle)
{
    if (handle->memory >= 0)
        close(handle->memory);
    if (handle->maps >= 0)
        close(handle->maps);
    *handle = NO_MEMORY_HANDLE;
}

/* /proc/PID/mem fails with EIO where nothing is mapped, and transfers nothing once the address
 * space is gone. This sets errno to what process_vm_readv() would give. */
static size_t bytes_transferred(ssize_t result)
{
    errno = result == 0 ? ESRCH : result > 0 || errno == EIO ? EFAULT : errno;
    return result < 0 ? 0 : (size_t)result;
}

size_t memory_handle_read_some(const struct memory_handle *handle, pid_t tid, uint64_t address,
                               void *bytes, size_t size)
{
    size_t done = 0;
    if (handle->memory >= 0)
        done = bytes_transferred(pread(handle->memory, bytes, size, (off_t)address));
    if (handle->memory >= 0 && (done || errno == EFAULT))
        return done;
    errno = EFAULT;
    return memory_read_some(tid, address, bytes, size);
}

int memory_handle_read(const struct memory_handle *handle, pid_t tid, uint64_t address, void *bytes,
                       size_t size)
{
    return memory_handle_read_some(handle, tid, address, bytes, size) == size ? 0 : -errno;
}

int memory_handle_read_maps(const struct memory_handle *handle, pid_t tid, struct maps *maps)
{
    int result = maps_read(tid, maps);
    if (result == 0 || handle->maps < 0 || lseek(handle->maps, 0, SEEK_SET) < 0)
        return result;
    char *text = procfs_read_open(handle->maps, NULL);
    if (!text)
        return result;
    maps_parse(text, maps);
    return maps->mappings.count > 0 ? 0 : -ESRCH;
}

int memory_handle_read_forced(const struct memory_handle *handle, uint64_t address, void *bytes,
                              size_t size)
{
    if (handle->memory < 0)
        return -EPERM;
    return bytes_transferred(pread(handle->memory, bytes, size, (off_t)address)) == size ? 0
                                                                                         : -errno;
}

int memory_handle_write(const struct memory_handle *handle, uint64_t address, const void *bytes,
                        size_t size)
{
    if (handle->memory < 0)
        return -EPERM;
    ssize_t result = pwrite(handle->memory, bytes, size, (off_t)address);
    return bytes_transferred(result) == size ? 0 : -errno;
}
