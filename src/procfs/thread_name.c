#include "procfs/thread_name.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int thread_name_open(pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/comm", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct thread_name thread_name_read_open(int fd)
{
    struct thread_name name = {0};
    ssize_t size = fd < 0 ? -1 : pread(fd, name.text, sizeof name.text - 1, 0);
    if (size > 0)
        name.text[size - 1] = '\0'; /* the newline */
    return name;
}

struct thread_name thread_name_read(pid_t tid)
{
    int fd = thread_name_open(tid);
    struct thread_name name = thread_name_read_open(fd);
    if (fd >= 0)
        close(fd);
    return name;
}
