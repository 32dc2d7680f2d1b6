#include "procfs/access_system.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "procfs/file.h"
#include "procfs/status.h"

/* gVisor gives this as its kernel's build, whichever release of Linux it claims to be. */
#define GVISOR_BUILD "#1 SMP Sun Jan 10 15:06:54 PST 2016"

/* In the /proc of another pid namespace, a number is not the process that ptrace takes it for. */
static int check_procfs(const char *proc, const struct status *us, struct failure *why)
{
    bool is_outer = us->namespace_pid && us->namespace_pid != us->pid;
    bool is_inner = us->error == ENOENT && !status_read_in("%s/1", proc).error;
    if (is_outer || is_inner)
        return remedy(why, fail(why, ENOTSUP, "%s belongs to another pid namespace", proc),
                      "Give this one its own, as `unshare --mount-proc` does, or enter both "
                      "namespaces with `nsenter --pid --mount`.");
    if (us->error == ENOENT)
        return remedy(why, fail(why, ENOENT, "procfs is not mounted at %s", proc),
                      "Mount it with `mount -t proc proc %s`.", proc);
    if (us->error)
        return fail(why, us->error, "cannot read %s/self/status: %s", proc, strerror(us->error));
    return 0;
}

/* gVisor accepts PTRACE_SEIZE, but its waitid() leaves the signal out of a stop's status. Only
 * waitid() can read a stop without consuming it, which keeps the signal safe if we are killed. */
static int check_kernel(const char *proc, struct failure *why)
{
    char *version = procfs_read(NULL, "%s/version", proc);
    bool is_gvisor = version && strstr(version, GVISOR_BUILD);
    free(version);
    if (!is_gvisor)
        return 0;
    return remedy(why,
                  fail(why, ENOTSUP,
                       "this is a gVisor sandbox, whose waitid() does not report ptrace stops as "
                       "Linux does"),
                  "Run the program on Linux itself: `docker run --runtime runc`, or a pod without "
                  "gVisor's runtimeClassName.");
}

enum {
    NOT_TRIED = -1,
    KILLED = -2,
};

/* The errno of seizing pid 0, which the kernel answers with ESRCH; or NOT_TRIED or KILLED. A child
 * makes the call, because a filter may kill for it. */
static int try_seize(void)
{
    volatile int *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return NOT_TRIED;
    *outcome = NOT_TRIED;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSYS, SIG_DFL);
        prctl(PR_SET_DUMPABLE, 0);
        *outcome = KILLED;
        *outcome = ptrace(PTRACE_SEIZE, 0, 0, 0) < 0 ? errno : 0;
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    int error = *outcome;
    munmap((void *)outcome, sizeof *outcome);
    return error;
}

static int check_our_filter(const struct status *us, struct failure *why)
{
    int outcome = us->seccomp_mode ? try_seize() : NOT_TRIED;
    if (outcome == NOT_TRIED || outcome == ESRCH)
        return 0;
    return remedy(why, fail(why, EPERM, "the profiler's own seccomp filter forbids ptrace"),
                  "Run this outside that sandbox, or allow the call: `docker run --cap-add "
                  "SYS_PTRACE`, or `SystemCallFilter=@debug` in a systemd unit.");
}

int access_system_check(const char *proc, struct failure *why)
{
    struct status us = status_read_in("%s/self", proc);
    int result = check_procfs(proc, &us, why);
    if (result == 0)
        result = check_kernel(proc, why);
    return result < 0 ? result : check_our_filter(&us, why);
}
