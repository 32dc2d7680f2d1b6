#include "procfs/access.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "procfs/access_permission.h"
#include "procfs/procfs.h"

#define PF_KTHREAD 0x00200000
#define STAT_FIELDS_BEFORE_FLAGS 6 /* after the name */

/* What the threads of a process show. */
struct survey {
    char *live_thread; /* its directory; NULL if all have exited */
    pid_t tracer;      /* the process that traces one of them, unless it is ours */
};

static pid_t status_id(const char *proc, pid_t id, const char *key, pid_t absent)
{
    char *status = procfs_read(NULL, "%s/%d/status", proc, id);
    pid_t value = (pid_t)procfs_number(status, key, absent);
    free(status);
    return value;
}

/* As `proc` numbers it, which in another pid namespace is not getpid(). */
static pid_t own_pid(const char *proc)
{
    char *status = procfs_read(NULL, "%s/self/status", proc);
    pid_t pid = (pid_t)procfs_number(status, "Tgid", -1);
    free(status);
    return pid;
}

/* "977 (gdb)", for the caller to free. */
static char *describe(const char *proc, pid_t pid)
{
    char *status = procfs_read(NULL, "%s/%d/status", proc, pid);
    const char *name = procfs_field(status, "Name");
    char *text =
        name ? xformat("%d (%.*s)", pid, (int)strcspn(name, "\n"), name) : xformat("%d", pid);
    free(status);
    return text;
}

static struct survey survey_threads(const char *proc, pid_t pid)
{
    struct survey survey = {0};
    pid_list tids = {0};
    if (procfs_threads_at(proc, pid, &tids) < 0)
        return survey;
    pid_t self = own_pid(proc);
    VEC_EACH (tid, &tids) {
        char *status = procfs_read(NULL, "%s/%d/task/%d/status", proc, pid, *tid);
        const char *state = procfs_field(status, "State");
        bool is_live = state && *state != 'Z' && *state != 'X';
        pid_t tracer = (pid_t)procfs_number(status, "TracerPid", 0);
        free(status);
        if (is_live && !survey.live_thread)
            survey.live_thread = xformat("%s/%d/task/%d", proc, pid, *tid);
        if (is_live && tracer && !survey.tracer) {
            tracer = status_id(proc, tracer, "Tgid", tracer); /* TracerPid names a thread */
            survey.tracer = tracer == self ? 0 : tracer;
        }
    }
    VEC_FREE(&tids);
    return survey;
}

/* The Kthread line of the status file is too new to rely on. */
static bool is_kernel_thread(const char *proc, pid_t pid)
{
    char *stat = procfs_read(NULL, "%s/%d/stat", proc, pid);
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = 0; at && field <= STAT_FIELDS_BEFORE_FLAGS; field++)
        at = strchr(at + 1, ' ');
    bool found = at && (strtoul(at, NULL, 10) & PF_KTHREAD);
    free(stat);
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
    pid_t parent = status_id(proc, pid, "PPid", -1);
    if (parent < 0)
        return refuse_missing(why);
    char *text = describe(proc, parent);
    int result = fail(why, ENOTSUP,
                      "it is a zombie: it has exited, and its parent %s has not reaped it", text);
    free(text);
    return remedy(why, result, "Start the program again, and attach while it runs.");
}

static int refuse_traced(const char *proc, pid_t tracer, struct failure *why)
{
    char *text = describe(proc, tracer);
    int result = remedy(why, fail(why, EBUSY, "it is already traced by %s", text),
                        "Detach %s first: a process can have only one tracer.", text);
    free(text);
    return result;
}

static int find_process(const char *proc, pid_t id, pid_t *pid, struct failure *why)
{
    char *status = procfs_read(NULL, "%s/%d/status", proc, id);
    int error = errno;
    *pid = (pid_t)procfs_number(status, "Tgid", id);
    if (status) {
        free(status);
        return 0;
    }
    if (error == EACCES || error == EPERM)
        return remedy(why, fail(why, EPERM, "it belongs to another user, and %s hides it", proc),
                      "Run this with sudo.");
    if (error != ENOENT && error != ESRCH)
        return fail(why, error, "cannot read %s/%d/status: %s", proc, id, strerror(error));
    if (own_pid(proc) < 0)
        return remedy(why, fail(why, ENOENT, "procfs is not mounted at %s", proc),
                      "Mount it with `mount -t proc proc %s`.", proc);
    return refuse_missing(why);
}

/* The refusals that no permission would lift. */
static int check_state(const char *proc, pid_t pid, const struct survey *survey,
                       struct failure *why)
{
    if (pid == own_pid(proc))
        return remedy(why,
                      fail(why, EINVAL, "that is our own pid, and a process cannot trace itself"),
                      "Give the pid of the program to profile.");
    if (is_kernel_thread(proc, pid))
        return remedy(why, fail(why, ENOTSUP, "it is a kernel thread, which has no heap"),
                      "Give the pid of an ordinary program.");
    if (!survey->live_thread)
        return refuse_zombie(proc, pid, why);
    if (is_32_bit(survey->live_thread))
        return remedy(why, fail(why, ENOTSUP, "it is a 32-bit process"),
                      "Only 64-bit processes are supported: use a 64-bit build of the program.");
    return survey->tracer ? refuse_traced(proc, survey->tracer, why) : 0;
}

int access_check(const char *proc, pid_t id, pid_t *pid, struct failure *why)
{
    int result = find_process(proc, id, pid, why);
    if (result < 0)
        return result;
    struct survey survey = survey_threads(proc, *pid);
    result = check_state(proc, *pid, &survey, why);
    if (result == 0)
        result = access_permission_check(proc, survey.live_thread, why);
    free(survey.live_thread);
    return result;
}

int access_explain(const char *proc, pid_t pid, int error, struct failure *why)
{
    /* The process may have ended, or found a tracer, since it was checked. */
    struct survey survey = survey_threads(proc, pid);
    int result = check_state(proc, pid, &survey, why);
    if (result == 0 && (error == EPERM || error == EACCES))
        result = access_permission_explain(proc, survey.live_thread, why);
    else if (result == 0 && error == ESRCH)
        result = refuse_missing(why);
    else if (result == 0)
        result = fail(why, error ? error : EIO, "ptrace failed: %s", strerror(error));
    free(survey.live_thread);
    return result;
}
