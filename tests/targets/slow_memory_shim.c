/* An LD_PRELOAD library for the tracer, which makes a heap slow to read. While the file $SLOW_WHILE
 * exists, each large read of a process's memory takes 20 ms, and adds a byte to that file. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "target.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset)
{
    const char *path = getenv("SLOW_WHILE");
    bool is_memory = size >= 128 << 10 && offset >= (off_t)1 << 44;
    int flag = path && is_memory ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    if (flag >= 0) {
        CHECK(write(flag, "", 1) == 1 && close(flag) == 0);
        usleep(20000);
    }
    return syscall(SYS_pread64, descriptor, bytes, size, offset);
}
