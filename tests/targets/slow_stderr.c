/* An LD_PRELOAD library that stands in for a slow disk: a write to stderr does not return while the
 * file $HOLD_FILE exists. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names
ssize_t write(int descriptor, const void *bytes, size_t size)
{
    const char *hold = getenv("HOLD_FILE");

    while (descriptor == STDERR_FILENO && hold && access(hold, F_OK) == 0)
        usleep(1000);
    return syscall(SYS_write, descriptor, bytes, size);
}
