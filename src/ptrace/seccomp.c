#include "ptrace/seccomp.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/intern.h"
#include "procfs/file.h"
#include "ptrace/internal.h"

struct outcome {
    const char *volatile syscall_name;
    volatile bool passed;
};

static void run_trial(const struct sock_fprog *filter, seccomp_trial *trial,
                      struct outcome *outcome)
{
    signal(SIGSYS, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    if (!filter || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0))
        outcome->passed = trial(&outcome->syscall_name);
    syscall(SYS_exit_group, 0);
    syscall(SYS_exit, 0);
    signal(SIGILL, SIG_DFL);
    __builtin_trap(); /* the filter does not even let it exit */
}

/* Runs the trial in a child under `filter`; if that is NULL, only under the filters that we
 * have. */
static int try_filter(const struct sock_fprog *filter, seccomp_trial *trial, struct failure *why)
{
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return fail_errno(why, "cannot try its seccomp filter");
    pid_t child = fork();
    if (child == 0)
        run_trial(filter, trial, outcome);
    int result = 0;
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        result = fail_errno(why, "cannot try its seccomp filter");
    else if (!outcome->syscall_name)
        result = fail(why, EACCES, "its seccomp filter could not be tried");
    else if (!outcome->passed)
        result = fail(why, EPERM, "its seccomp filter forbids %s", outcome->syscall_name);
    munmap(outcome, sizeof *outcome);
    return result;
}

static bool shares_namespace(pid_t tid, const char *kind)
{
    char ours[64], theirs[64];
    struct stat a, b;
    snprintf(ours, sizeof ours, "/proc/self/ns/%s", kind);
    snprintf(theirs, sizeof theirs, "/proc/%d/ns/%s", tid, kind);
    return stat(ours, &a) == 0 && stat(theirs, &b) == 0 && a.st_ino == b.st_ino;
}

/* How many filters a thread has; UNKNOWN_COUNT if that cannot be told.
 *
 * Kernels before 5.9 do not give the count. Installing a filter takes no_new_privs or
 * CAP_SYS_ADMIN, so a thread that has neither, and can never get that capability, has only what a
 * more privileged ancestor gave it. That is counted as one filter. */
#define UNKNOWN_COUNT UINT64_MAX
static uint64_t count_filters(const struct status *status)
{
    if (status->seccomp_filters || status->seccomp_mode != SECCOMP_MODE_FILTER)
        return status->seccomp_filters;
    uint64_t capabilities = status->permitted_capabilities | status->bounding_capabilities;
    return status->no_new_privileges || capabilities & (UINT64_C(1) << CAP_SYS_ADMIN)
               ? UNKNOWN_COUNT
               : 1;
}

struct seccomp_state seccomp_state_of(const struct status *status)
{
    return (struct seccomp_state){status->seccomp_mode, count_filters(status)};
}

/* Finds where a process inherited its seccomp filters from: the oldest ancestor in an unbroken line
 * with the same filter count. Returns 0 if the line leaves the pid namespace, as for a container's
 * processes, and -1 if it is unknown. */
static pid_t origin_of_filters(pid_t pid, uint64_t filters)
{
    enum {
        MAX_ANCESTORS = 1000
    };
    pid_t origin = -1;
    for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++) {
        struct status status = status_read(pid);
        bool same = !status.error && count_filters(&status) == filters;
        origin = same ? status.pid : origin;
        pid = same ? status.parent : -1;
    }
    return pid == 0 ? 0 : origin;
}

/* A container's runtime gives the same filter to each process that it starts there. */
static bool is_in_our_container(pid_t tid)
{
    char *ours = procfs_read(NULL, "/proc/self/cgroup");
    char *theirs = procfs_read(NULL, "/proc/%d/cgroup", tid);
    bool same = (!ours || (theirs && strcmp(ours, theirs) == 0)) && shares_namespace(tid, "mnt") &&
                shares_namespace(tid, "pid");
    free(ours);
    free(theirs);
    return same;
}

static bool shares_our_filters(pid_t tid, uint64_t filters)
{
    pid_t origin = origin_of_filters(getpid(), filters);
    return filters != UNKNOWN_COUNT && origin >= 0 && origin == origin_of_filters(tid, filters) &&
           (origin > 0 || is_in_our_container(tid));
}

/* Adds the thread's filters to the set. The kernel applies the strictest result of all the filters,
 * so each can be tested separately. */
static bool read_filters(pid_t tid, struct intern *filters)
{
    struct sock_filter program[BPF_MAXINSNS];
    for (long index = 0;; index++) {
        long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, program);
        if (length < 0)
            return index > 0 && errno == ENOENT;
        intern_add(filters, program, (size_t)length * sizeof *program);
    }
}

/* What is known of the filters of a tracee's threads. */
struct survey {
    struct intern filters;
    uint64_t shared_count; /* the filter count of threads that share our filters, or 0 */
    uint64_t read_count;   /* that of the last thread whose filters were read, or 0 */
    bool strict, unknown;
    int error;         /* why the status of a thread could not be read, or 0 */
    bool trusts_seize; /* idle threads are taken to be as they were when they were seized */
};

static struct seccomp_state read_state(struct survey *survey, const struct thread *thread)
{
    if (survey->trusts_seize && thread->is_idle && thread->is_just_seized)
        return thread->seccomp_at_seize;
    struct status status = status_read(thread->tid);
    if (status.error && !status_has_ended(&status))
        survey->error = status.error;
    return seccomp_state_of(&status);
}

/* The main thread, which is never idle, makes our calls if it is held. It also shows a filter that
 * some thread has installed for all of them. */
static bool can_trust_seize(struct survey *survey, const struct tracee *tracee)
{
    const struct thread *main_thread = tracee_find_thread(tracee, tracee->pid);
    if (!main_thread || !main_thread->is_just_seized || main_thread->state != THREAD_HELD)
        return false;
    struct seccomp_state now = read_state(survey, main_thread),
                         then = main_thread->seccomp_at_seize;
    return now.mode == then.mode && now.count == then.count && now.count != UNKNOWN_COUNT;
}

/* Only a stopped thread's filters can be read. One that waits in the kernel is taken to have those
 * of a stopped one with the same count. */
static void survey_thread(struct survey *survey, const struct thread *thread)
{
    struct seccomp_state state = read_state(survey, thread);
    uint64_t count = state.count;
    survey->strict |= state.mode == SECCOMP_MODE_STRICT;
    if (state.mode != SECCOMP_MODE_FILTER || count == survey->shared_count ||
        (thread->state != THREAD_HELD && count == survey->read_count))
        return;
    if (read_filters(thread->tid, &survey->filters))
        survey->read_count = count;
    else if (shares_our_filters(thread->tid, count))
        survey->shared_count = count;
    else
        survey->unknown = true;
}

static void survey_threads(struct survey *survey, const struct tracee *tracee,
                           enum thread_state state)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == state)
            survey_thread(survey, *thread);
    }
}

int seccomp_check(const struct tracee *tracee, seccomp_trial *trial, struct failure *why)
{
    struct survey survey = {0};
    survey.trusts_seize = can_trust_seize(&survey, tracee);
    survey_threads(&survey, tracee, THREAD_HELD);
    survey_threads(&survey, tracee, THREAD_RUNNING);

    int result = survey.strict ? fail(why, EPERM, "it runs in seccomp's strict mode") : 0;
    if (survey.error)
        result =
            fail(why, EIO, "the status of its threads cannot be read: %s", strerror(survey.error));
    if (result == 0 && survey.shared_count)
        result = try_filter(NULL, trial, why);
    for (size_t i = 0; i < survey.filters.entries.count && result == 0; i++) {
        const struct interned *program = &survey.filters.entries.items[i];
        struct sock_fprog filter = {(uint16_t)(program->size / sizeof *filter.filter),
                                    program->bytes};
        result = try_filter(&filter, trial, why);
    }
    intern_clear(&survey.filters);
    if (result == 0 && survey.unknown)
        result = fail(why, EACCES, "it has a seccomp filter that cannot be read from here");
    return result;
}
