#include "procfs/kernel_pointers.h"

#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/file.h"

/* Adds the hexadecimal number after the first `separator` that follows each `key`. Frees the text,
 * which may be NULL. */
static void add_fields(char *text, const char *key, char separator, word_list *words)
{
    for (const char *at = text; at && (at = strstr(at, key)) && (at = strchr(at, separator));)
        VEC_PUSH(words, number_at(++at, 16));
    free(text);
}

static bool is_epoll(pid_t tid, int fd)
{
    char path[64], link[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    return readlink(path, link, sizeof link - 1) > 0 && strcmp(link, "anon_inode:[eventpoll]") == 0;
}

void kernel_pointers_read(pid_t tid, word_list *words)
{
    char directory[32];
    id_list fds = {0};
    snprintf(directory, sizeof directory, "/proc/%d/fd", tid);
    procfs_list_ids(directory, &fds);
    VEC_EACH (fd, &fds) {
        if (is_epoll(tid, *fd))
            add_fields(procfs_read(NULL, "/proc/%d/fdinfo/%d", tid, *fd), "data:", ':', words);
    }
    VEC_FREE(&fds);
    add_fields(procfs_read(NULL, "/proc/%d/timers", tid), "signal:", '/', words);
}
