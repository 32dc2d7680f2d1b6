#include "procfs/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Files in /proc give their size as 0, and a short read is not their end. */
static char *read_to_end(int fd, size_t *size)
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
    char *text = read_to_end(fd, size);
    int error = errno;
    close(fd);
    errno = error;
    return text;
}

const char *procfs_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line && *line;) {
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
    return NULL;
}

long procfs_number(const char *text, const char *key, long absent)
{
    const char *field = procfs_field(text, key);
    if (!field || !isdigit((unsigned char)field[*field == '-']))
        return absent;
    return strtol(field, NULL, 10);
}

/* Appends the entries of a directory whose names are numbers. */
static int list_ids(const char *path, pid_list *ids)
{
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            VEC_PUSH(ids, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(directory);
    return 0;
}

int procfs_threads_at(const char *proc, pid_t pid, pid_list *tids)
{
    char *path = xformat("%s/%d/task", proc, pid);
    int result = list_ids(path, tids);
    free(path);
    return result == -ENOENT ? -ESRCH : result;
}

int procfs_threads(pid_t pid, pid_list *tids)
{
    return procfs_threads_at("/proc", pid, tids);
}

static void read_children(pid_t pid, pid_t tid, pid_list *children)
{
    char *text = procfs_read(NULL, "/proc/%d/task/%d/children", pid, tid);
    if (!text)
        return;
    char *at = text;
    for (long child; (child = strtol(at, &at, 10)) > 0;)
        VEC_PUSH(children, (pid_t)child);
    free(text);
}

static void search_for_children(pid_t parent, pid_list *children)
{
    pid_list everyone = {0};
    list_ids("/proc", &everyone);
    VEC_EACH (pid, &everyone) {
        char *status = procfs_read(NULL, "/proc/%d/status", *pid);
        if (procfs_number(status, "PPid", -1) == parent)
            VEC_PUSH(children, *pid);
        free(status);
    }
    VEC_FREE(&everyone);
}

void procfs_children(pid_t pid, pid_list *children)
{
    /* The file exists only in kernels built with CONFIG_PROC_CHILDREN. */
    if (access("/proc/thread-self/children", F_OK) != 0) {
        search_for_children(pid, children);
        return;
    }
    pid_list tids = {0};
    if (procfs_threads(pid, &tids) == 0) {
        VEC_EACH (tid, &tids)
            read_children(pid, *tid, children);
    }
    VEC_FREE(&tids);
}

uint64_t procfs_auxv(pid_t tid, uint64_t type)
{
    size_t size = 0;
    Elf64_auxv_t *entries = (Elf64_auxv_t *)procfs_read(&size, "/proc/%d/auxv", tid);
    uint64_t value = 0;
    for (size_t i = 0; i < size / sizeof *entries && entries[i].a_type != AT_NULL; i++) {
        if (entries[i].a_type == type)
            value = entries[i].a_un.a_val;
    }
    free(entries);
    return value;
}

char *procfs_name(pid_t pid)
{
    size_t size;
    char *name = procfs_read(&size, "/proc/%d/comm", pid);
    if (!name)
        return xstring("");
    if (size > 0 && name[size - 1] == '\n')
        name[size - 1] = '\0';
    return name;
}

/* NULL if the thread has no command line. */
static char *read_command(pid_t tid)
{
    size_t size = 0;
    char *text = procfs_read(&size, "/proc/%d/cmdline", tid);
    /* A program that sets its title pads it with NULs or spaces. */
    while (size > 0 && (text[size - 1] == '\0' || text[size - 1] == ' '))
        text[--size] = '\0';
    if (size == 0) {
        free(text);
        return NULL;
    }
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            text[i] = ' ';
    }
    return text;
}

char *procfs_command(pid_t pid)
{
    char *command = read_command(pid);
    /* A main thread that has exited has none, but the other threads do. */
    pid_list tids = {0};
    if (!command && procfs_threads(pid, &tids) == 0) {
        for (size_t i = 0; i < tids.count && !command; i++)
            command = read_command(tids.items[i]);
    }
    VEC_FREE(&tids);
    return command ? command : procfs_name(pid);
}
