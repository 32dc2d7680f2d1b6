#include "procfs/process.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/status.h"

int procfs_threads_at(const char *proc, pid_t pid, id_list *tids)
{
    char *path = xformat("%s/%d/task", proc, pid);
    int result = procfs_list_ids(path, tids);
    free(path);
    return result == -ENOENT ? -ESRCH : result;
}

int procfs_threads(pid_t pid, id_list *tids)
{
    return procfs_threads_at("/proc", pid, tids);
}

/* Up to this many threads, asking each for its children is quick in any case. */
#define FEW_THREADS 64

static void read_children(pid_t pid, pid_t tid, id_list *children)
{
    char *text = procfs_read(NULL, "/proc/%d/task/%d/children", pid, tid);
    if (!text)
        return;
    const char *at = text;
    for (uint64_t child; number_take(&at, 10, &child);)
        VEC_PUSH(children, (pid_t)child);
    free(text);
}

/* Reads the status of every process, unless there are more than `most`. */
static bool search_for_children(pid_t parent, size_t most, id_list *children)
{
    id_list everyone = {0};
    bool searches = procfs_list_ids("/proc", &everyone) == 0 && everyone.count <= most;
    VEC_EACH (pid, &everyone) {
        if (searches && status_read(*pid).parent == parent)
            VEC_PUSH(children, *pid);
    }
    VEC_FREE(&everyone);
    return searches;
}

pid_t procfs_live_thread(pid_t pid)
{
    id_list tids = {0};
    pid_t found = 0;
    if (procfs_threads(pid, &tids) == 0) {
        for (size_t i = 0; i < tids.count && !found; i++)
            found = status_read(tids.items[i]).has_memory ? tids.items[i] : 0;
    }
    VEC_FREE(&tids);
    return found;
}

bool procfs_is_over(pid_t pid)
{
    struct status status = status_read(pid);
    return (status.state == 'Z' && status.threads == 1) || (kill(pid, 0) < 0 && errno == ESRCH);
}

void procfs_children(pid_t pid, id_list *children)
{
    /* The file exists only in kernels built with CONFIG_PROC_CHILDREN. */
    if (access("/proc/thread-self/children", F_OK) != 0) {
        search_for_children(pid, SIZE_MAX, children);
        return;
    }
    id_list tids = {0};
    if (procfs_threads(pid, &tids) == 0 &&
        (tids.count <= FEW_THREADS || !search_for_children(pid, tids.count / 2, children))) {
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
    /* A main thread that has exited has no command line, but the other threads do. */
    id_list tids = {0};
    if (!command && procfs_threads(pid, &tids) == 0) {
        for (size_t i = 0; i < tids.count && !command; i++)
            command = read_command(tids.items[i]);
    }
    VEC_FREE(&tids);
    return command ? command : procfs_name(pid);
}
