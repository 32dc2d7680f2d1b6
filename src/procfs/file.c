#include "procfs/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"

/* In a `stat` file. The name is in parentheses, and may hold any character. */
#define NAME_FIELD 2

/* Files in /proc give their size as 0, and a short read is not their end. */
char *procfs_read_open(int fd, size_t *size)
{
    size_t used = 0, capacity = 4096;
    char *text = xreallocarray(NULL, capacity, 1);
    for (;;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1));
        if (count < 0) {
            free(text);
            return NULL;
        }
        if (count == 0)
            break;
        used += (size_t)count;
        if (used + 1 == capacity) {
            capacity *= 2;
            text = xreallocarray(text, capacity, 1);
        }
    }
    text[used] = '\0';
    if (size)
        *size = used;
    return text;
}

char *procfs_read(size_t *size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    int length = vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    if (length < 0 || length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = procfs_read_open(fd, size);
    int error = errno;
    close(fd);
    errno = error;
    return text;
}

int procfs_list_ids(const char *directory, id_list *ids)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        int64_t id = number_parse(entry->d_name, INT_MAX);
        if (id >= 0)
            VEC_PUSH(ids, (int)id);
    }
    closedir(stream);
    return 0;
}

uint64_t procfs_stat_field(const char *directory, int field)
{
    char *text = procfs_read(NULL, "%s/stat", directory);
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int passed = NAME_FIELD; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    uint64_t value = number_at(at, 10);
    free(text);
    return value;
}
