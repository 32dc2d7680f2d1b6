#include "procfs/access_evidence.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/file.h"

#define MAX_ANCESTORS 1000
#define INITIAL_UID_MAP "         0          0 4294967295\n"

static enum access_answer answer_of(bool succeeded)
{
    if (succeeded)
        return ACCESS_GRANTED;
    return errno == EACCES || errno == EPERM ? ACCESS_DENIED : ACCESS_UNKNOWN;
}

static enum access_answer ask_to_read(const char *thread)
{
    char first, *path = xformat("%s/exe", thread);
    enum access_answer answer = answer_of(readlink(path, &first, 1) >= 0);
    free(path);
    return answer;
}

/* Opening "mem" takes PTRACE_MODE_ATTACH. It also takes the file's mode, which ptrace ignores. */
static enum access_answer ask_to_attach(const char *thread)
{
    char *path = xformat("%s/mem", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    enum access_answer answer = answer_of(fd >= 0);
    if (fd >= 0)
        close(fd);
    else if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
        answer = ACCESS_UNKNOWN;
    free(path);
    return answer;
}

/* The kernel also denies access to a thread that an exec replaces during the call. */
static enum access_answer confirm(enum access_answer ask(const char *thread), const char *thread)
{
    enum access_answer answer = ask(thread);
    return answer == ACCESS_DENIED ? ask(thread) : answer;
}

static bool stat_in(const char *directory, const char *name, struct stat *file)
{
    char *path = xformat("%s/%s", directory, name);
    bool found = stat(path, file) == 0;
    free(path);
    return found;
}

/* Root owns the /proc files of a process that is not dumpable. */
static bool shows_not_dumpable(const char *thread, const struct status *status)
{
    struct stat file;
    return stat_in(thread, "status", &file) && file.st_uid != status->uid[ID_EFFECTIVE];
}

static bool descends_from(const char *proc, pid_t parent, pid_t ancestor)
{
    for (int i = 0; i < MAX_ANCESTORS && parent > 0 && parent != ancestor; i++)
        parent = status_read_in("%s/%d", proc, parent).parent;
    return parent == ancestor;
}

/* Seeing a process's namespace takes PTRACE_MODE_READ, which from another user namespace takes
 * CAP_SYS_PTRACE in that one. */
static bool sees_other_namespace(const char *proc, const char *thread)
{
    struct stat ours, theirs;
    return stat_in(proc, "self/ns/user", &ours) && stat_in(thread, "ns/user", &theirs) &&
           ours.st_ino != theirs.st_ino;
}

/* Anyone may read a process's map of user ids. */
static bool has_left_namespace_of(const char *proc, const char *thread)
{
    char *ours = procfs_read(NULL, "%s/self/uid_map", proc);
    char *theirs = procfs_read(NULL, "%s/uid_map", thread);
    bool left = ours && theirs && strcmp(ours, INITIAL_UID_MAP) != 0 && strcmp(ours, theirs) != 0;
    free(ours);
    free(theirs);
    return left;
}

/* 0 if there is no such file. */
static uint64_t read_setting(const char *proc, const char *name)
{
    char *text = procfs_read(NULL, "%s/%s", proc, name);
    uint64_t value = number_at(text, 10);
    free(text);
    return value;
}

bool access_evidence_gather(const char *proc, const char *thread, struct access_evidence *evidence)
{
    enum access_answer read = confirm(ask_to_read, thread), attach = confirm(ask_to_attach, thread);
    bool controls = sees_other_namespace(proc, thread);
    /* Read last: the answers count only if the thread has outlived them. */
    struct status us = status_read_in("%s/self", proc), target = status_read_in("%s", thread);
    *evidence = (struct access_evidence){
        .us = us,
        .target = target,
        .read = read,
        .attach = attach,
        .not_dumpable = shows_not_dumpable(thread, &target),
        .is_our_descendant = descends_from(proc, target.parent, us.pid),
        .in_namespace_that_we_control = controls,
        .outside_our_namespace = !controls && has_left_namespace_of(proc, thread),
        .could_have_ptrace_capability = prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) != 0,
        .could_have_admin_capability = prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) != 0,
        .yama = (enum yama_scope)read_setting(proc, "sys/kernel/yama/ptrace_scope"),
        .selinux_denies_ptrace =
            read_setting(proc, "self/root/sys/fs/selinux/enforce") &&
            read_setting(proc, "self/root/sys/fs/selinux/booleans/deny_ptrace"),
    };
    return !us.error && target.has_memory;
}
