/* An LD_PRELOAD library for the tracer, which stands in for a disk that does not answer. Opening a
 * path that ends in $SLOW_SUFFIX waits for a shared lock on the file $SLOW_LOCK. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>

#include "target.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);

    const char *suffix = getenv("SLOW_SUFFIX"), *lock_path = getenv("SLOW_LOCK");
    if (suffix && lock_path && strlen(path) >= strlen(suffix) &&
        strcmp(path + strlen(path) - strlen(suffix), suffix) == 0) {
        int lock = openat(AT_FDCWD, lock_path, O_RDONLY | O_CLOEXEC);
        CHECK(lock >= 0 && flock(lock, LOCK_SH) == 0 && close(lock) == 0);
    }
    return openat(AT_FDCWD, path, flags, mode);
}
