#include "runtime/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

void descriptors_fill_standard(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

struct rlimit descriptors_raise_limit(void)
{
    struct rlimit inherited;
    getrlimit(RLIMIT_NOFILE, &inherited);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited.rlim_max, inherited.rlim_max});
    return inherited;
}
