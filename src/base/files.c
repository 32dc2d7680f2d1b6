#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int find(int root, const char *path)
{
    if (root == OUR_ROOT)
        return open(path, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int handle = (int)syscall(__NR_openat2, root, path, &how, sizeof how);
    /* openat2() is missing before Linux 5.6, and old seccomp filters refuse it. In this fallback,
     * an absolute symbolic link resolves against our root and not the target's. */
    if (handle < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        handle = openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return handle;
}

int files_open_regular(int root, const char *path)
{
    int handle = find(root, path), fd = -1;
    struct stat status;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char again[48];
        snprintf(again, sizeof again, "/proc/thread-self/fd/%d", handle);
        fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (handle >= 0)
        close(handle);
    return fd;
}
