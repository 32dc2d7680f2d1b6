/* An LD_PRELOAD library that hides the line Seccomp_filters of /proc/PID/status, which kernels
 * before 5.9 lack. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names
ssize_t read(int descriptor, void *bytes, size_t size)
{
    static const char key[] = "\nSeccomp_filters:";
    ssize_t count = syscall(SYS_read, descriptor, bytes, size);
    char *line = count > 0 ? memmem(bytes, (size_t)count, key, strlen(key)) : NULL;

    if (line)
        line[1] = '_';
    return count;
}
