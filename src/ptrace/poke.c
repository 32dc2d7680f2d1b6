#include "ptrace/poke.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "cpu.h"

/* One write to /proc/PID/mem is quicker than a ptrace call for each word, but some kernels refuse
 * it for read-only mappings. */
static bool write_through_proc(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = pwrite(fd, bytes, size, (off_t)address) == (ssize_t)size;
    close(fd);
    return written;
}

int memory_poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    if (size > 8 * sizeof(long) && write_through_proc(tid, address, bytes, size))
        return 0;
    for (const char *next = bytes; size > 0;) {
        long word = 0;
        uint64_t page_end = align_down(address, CPU_SMALLEST_PAGE) + CPU_SMALLEST_PAGE;
        uint64_t at = min_u64(address, page_end - sizeof word);
        size_t skipped = address - at, count = min_u64(size, sizeof word - skipped);
        errno = 0;
        if (count < sizeof word)
            word = ptrace(PTRACE_PEEKTEXT, tid, at, 0);
        if (errno)
            return -errno;
        memcpy((char *)&word + skipped, next, count);
        if (ptrace(PTRACE_POKETEXT, tid, at, word) < 0)
            return -errno;
        address += count;
        next += count;
        size -= count;
    }
    return 0;
}

int tracee_poke(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
    int result = memory_handle_write(tracee_memory(tracee), address, bytes, size);
    pid_t tid = result < 0 ? tracee_stopped_tid(tracee) : 0;
    return tid ? memory_poke(tid, address, bytes, size) : result;
}
