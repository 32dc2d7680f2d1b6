#include "procfs/access.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "procfs/access_permission.h"
#include "procfs/access_system.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "procfs/task.h"

#define PF_KTHREAD 0x00200000
#define MAX_LISTINGS 100

/* What the status files of a process's threads say about attaching to it. */
struct thread_summary {
    char *live_thread; /* the /proc directory of a live thread; NULL if all have exited */
    pid_t tracer;      /* the process that traces one of them, unless it is ours */
};

static pid_t own_pid(const char *proc)
{
    return status_read_in("%s/self", proc).pid;
}

/* "977 (gdb)", for the caller to free. */
static char *describe(const char *proc, pid_t pid)
{
    struct status status = status_read_in("%s/%d", proc, pid);
    return status.error ? xformat("%d", pid) : xformat("%d (%s)", pid, status.name);
}

static struct thread_summary summarize_once(const char *proc, pid_t pid)
{
    struct thread_summary threads = {0};
    id_list tids = {0};
    if (procfs_threads_at(proc, pid, &tids) < 0)
        return threads;
    pid_t self = own_pid(proc);
    VEC_EACH (tid, &tids) {
        struct status status = status_read_in("%s/%d/task/%d", proc, pid, *tid);
        if (!status_is_alive(&status))
            continue;
        if (!threads.live_thread)
            threads.live_thread = xformat("%s/%d/task/%d", proc, pid, *tid);
        if (status.tracer && !threads.tracer) {
            pid_t process = status_read_in("%s/%d", proc, status.tracer).pid;
            pid_t tracer = process ? process : status.tracer;
            threads.tracer = tracer == self ? 0 : tracer;
        }
    }
    VEC_FREE(&tids);
    return threads;
}

/* A listing can miss every live thread: one that execs takes the main thread's id, and others come
 * and go. A process has ended only if its main thread is its last, and is dead. */
static struct thread_summary summarize_threads(const char *proc, pid_t pid)
{
    struct thread_summary threads = {0};
    for (int i = 0; i < MAX_LISTINGS && !threads.live_thread; i++) {
        threads = summarize_once(proc, pid);
        struct status leader = status_read_in("%s/%d", proc, pid);
        if (leader.error || (!status_is_alive(&leader) && leader.threads == 1))
            break;
    }
    return threads;
}

/* The Kthread line of the status file is too new to rely on. */
static bool is_kernel_thread(const char *proc, pid_t pid)
{
    char *directory = xformat("%s/%d", proc, pid);
    bool found = task_flags(directory) & PF_KTHREAD;
    free(directory);
    return found;
}

static bool is_32_bit(const char *thread)
{
    char *path = xformat("%s/exe", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return false;
    unsigned char ident[EI_NIDENT];
    bool found = read(fd, ident, sizeof ident) == sizeof ident &&
                 memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS32;
    close(fd);
    return found;
}

static int refuse_missing(struct failure *why)
{
    return remedy(why, fail(why, ESRCH, "there is no such process"),
                  "Check the pid with ps or pgrep. A process in a container has another pid "
                  "outside it.");
}

static int refuse_zombie(const char *proc, pid_t pid, struct failure *why)
{
    struct status status = status_read_in("%s/%d", proc, pid);
    if (status.error)
        return refuse_missing(why);
    char *text = describe(proc, status.parent);
    int result = fail(why, ENOTSUP,
                      "it is a zombie: it has exited, and its parent %s has not reaped it", text);
    free(text);
    return remedy(why, result, "Start the program again, and attach while it runs.");
}

static int refuse_traced(const char *proc, pid_t tracer, struct failure *why)
{
    char *text = describe(proc, tracer);
    int result = fail(why, EBUSY, "it is already traced by %s", text);
    pid_t our_tracer = status_read_in("%s/self", proc).tracer;
    if (our_tracer && status_read_in("%s/%d", proc, our_tracer).pid == tracer)
        remedy(why, result,
               "A process can have only one tracer, and %s traces the profiler too. Run this "
               "without it, or keep it from following children, as strace does without -f.",
               text);
    else
        remedy(why, result, "Detach %s first: a process can have only one tracer.", text);
    free(text);
    return result;
}

static int find_process(const char *proc, pid_t id, pid_t *pid, struct failure *why)
{
    struct status status = status_read_in("%s/%d", proc, id);
    int error = status.error;
    *pid = status.pid ? status.pid : id;
    if (!error)
        return 0;
    if (error == EACCES || error == EPERM)
        return remedy(why, fail(why, EPERM, "it belongs to another user, and %s hides it", proc),
                      "Run this with sudo.");
    if (error != ENOENT && error != ESRCH)
        return fail(why, error, "cannot read %s/%d/status: %s", proc, id, strerror(error));
    return refuse_missing(why);
}

/* Checks for the obstacles that no privilege would remove. */
static int check_state(const char *proc, pid_t pid, const struct thread_summary *threads,
                       struct failure *why)
{
    if (pid == own_pid(proc))
        return remedy(why,
                      fail(why, EINVAL, "that is our own pid, and a process cannot trace itself"),
                      "Give the pid of the program to profile.");
    if (is_kernel_thread(proc, pid))
        return remedy(why, fail(why, ENOTSUP, "it is a kernel thread, which has no heap"),
                      "Give the pid of an ordinary program.");
    if (!threads->live_thread)
        return refuse_zombie(proc, pid, why);
    if (is_32_bit(threads->live_thread))
        return remedy(why, fail(why, ENOTSUP, "it is a 32-bit process"),
                      "Only 64-bit processes are supported: use a 64-bit build of the program.");
    return threads->tracer ? refuse_traced(proc, threads->tracer, why) : 0;
}

static int check(const char *proc, pid_t id, bool to_trace, pid_t *pid, struct failure *why)
{
    *pid = id;
    int result = access_system_check(proc, why);
    if (result == 0)
        result = find_process(proc, id, pid, why);
    if (result < 0)
        return result;
    struct access_evidence evidence;
    struct thread_summary threads = summarize_threads(proc, *pid);
    threads.tracer = to_trace ? threads.tracer : 0;
    result = check_state(proc, *pid, &threads, why);
    if (result == 0 && access_evidence_gather(proc, threads.live_thread, &evidence))
        result = access_permission_check(&evidence, why);
    free(threads.live_thread);
    return result;
}

int access_check(const char *proc, pid_t id, pid_t *pid, struct failure *why)
{
    return check(proc, id, true, pid, why);
}

int access_check_reading(const char *proc, pid_t id, pid_t *pid, struct failure *why)
{
    return check(proc, id, false, pid, why);
}

/* Explains `error` for a process that was alive after the attempt. */
static int explain_error(const char *proc, const char *thread, int error, struct failure *why)
{
    struct access_evidence evidence;
    if (error != EPERM && error != EACCES && error != ESRCH)
        return fail(why, error ? error : EIO, "ptrace failed: %s", strerror(error));
    if (error != ESRCH && access_evidence_gather(proc, thread, &evidence))
        return access_permission_explain(&evidence, why);
    return remedy(why, fail(why, EAGAIN, "its threads ended as we attached, as they do in an exec"),
                  "Try again.");
}

static int explain(const char *proc, pid_t pid, bool to_trace, int error, struct failure *why)
{
    int result = access_system_check(proc, why);
    if (result < 0)
        return result;
    /* The process may have ended, or been attached by another tracer, since access_check(). */
    struct thread_summary threads = summarize_threads(proc, pid);
    threads.tracer = to_trace ? threads.tracer : 0;
    result = check_state(proc, pid, &threads, why);
    if (result == 0)
        result = explain_error(proc, threads.live_thread, error, why);
    free(threads.live_thread);
    return result;
}

int access_explain(const char *proc, pid_t pid, int error, struct failure *why)
{
    return explain(proc, pid, true, error, why);
}

int access_explain_reading(const char *proc, pid_t pid, int error, struct failure *why)
{
    if (error != EPERM && error != EACCES && error != ESRCH)
        return fail(why, error, "its memory cannot be opened: %s", strerror(error));
    return explain(proc, pid, false, error, why);
}
