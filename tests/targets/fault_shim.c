/* An LD_PRELOAD library that injects a fault at one step of the tracer. A step is a call of
 * ptrace(), or a write to the target's memory. The environment chooses the fault:
 *
 *   FAULT_CALL     which step, counting from 1
 *   FAULT_REQUEST  if set, only ptrace() calls with this request are counted; PTRACE_SYSCALL counts
 *                  as PTRACE_CONT. With -2, the steps are the tracing thread's allocations instead,
 *                  from the first fork event to the next detach. With -3, they are the calls that
 *                  consume a stop of a task other than the victim; these await its exit stop
 *   FAULT_MOMENT   "before" or "after" that step
 *   FAULT_SIGNAL   the signal to raise; if unset, a write through a null pointer
 *   FAULT_LASTS    if set, there is no signal: from then on, that thread's allocations fail
 *   FAULT_VICTIM   if set, the process that gets the signal instead
 *   FAULT_AT_REST  if set, the signal waits until the victim's main thread sleeps or is stopped
 *
 * With FAULT_CHILD_FIRST, a new task's first stop is reported before its parent's event.
 * The kernel gives them in either order. This serves only a parent with one thread.
 */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target.h"

#define WRITE (-1)
#define ALLOCATION (-2)
#define CONSUMPTION (-3)
#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static _Thread_local bool counts_allocations, is_out_of_memory;

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool is_running(pid_t pid)
{
    char text[512];

    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *stat = fopen(text, "re");
    CHECK(stat && fgets(text, sizeof text, stat) && fclose(stat) == 0);
    return strstr(text, ") R ") != NULL;
}

static void inject_if_moment_is(const char *now)
{
    const char *moment = getenv("FAULT_MOMENT");
    int number = (int)setting("FAULT_SIGNAL", 0);
    pid_t victim = (pid_t)setting("FAULT_VICTIM", 0);

    if (!moment || strcmp(moment, now) != 0)
        return;
    while (setting("FAULT_AT_REST", 0) && is_running(victim))
        sched_yield();
    write_line(STDERR_FILENO, "fault_shim: injecting the fault");
    if (setting("FAULT_LASTS", 0))
        is_out_of_memory = true;
    else if (number)
        CHECK((victim ? kill(victim, number) : raise(number)) == 0);
    else
        *(volatile char *)keep(NULL) = 0;
}

/* Counts a step, and returns whether it is the one that gets the fault. */
static bool begin_step(long kind)
{
    static long steps;
    bool chosen = setting("FAULT_REQUEST", kind) == kind && ++steps == setting("FAULT_CALL", 0);

    if (chosen)
        inject_if_moment_is("before");
    return chosen;
}

static long end_step(bool chosen, long result)
{
    if (chosen)
        inject_if_moment_is("after");
    return result;
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    pid_t pid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);

    /* The tracer's handler for SIGALRM jumps out of a seize, and must not jump out of this code. */
    sigset_t alarms, mask;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, &mask);
    counts_allocations &= request != PTRACE_DETACH;
    bool chosen = begin_step(request == PTRACE_SYSCALL ? PTRACE_CONT : request);
    long result = end_step(chosen, REAL(ptrace)(request, pid, address, data));
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    bool chosen = begin_step(WRITE);

    return end_step(chosen, REAL(pwrite)(descriptor, bytes, size, offset));
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    bool chosen = begin_step(WRITE);

    return end_step(chosen,
                    REAL(process_vm_writev)(pid, local, local_count, remote, remote_count, flags));
}

static bool may_allocate(void)
{
    if (counts_allocations)
        end_step(begin_step(ALLOCATION), 0);
    return !is_out_of_memory;
}

void *calloc(size_t count, size_t size)
{
    return may_allocate() ? REAL(calloc)(count, size) : NULL;
}

void *reallocarray(void *block, size_t count, size_t size)
{
    return may_allocate() ? REAL(reallocarray)(block, count, size) : NULL;
}

int waitid(idtype_t which, id_t id, siginfo_t *report, int options)
{
    static pid_t last_paused, last_child;
    bool consumes_child = id != setting("FAULT_VICTIM", 0) && options & WSTOPPED;

    if (consumes_child && setting("FAULT_REQUEST", 0) == CONSUMPTION && begin_step(CONSUMPTION)) {
        while (REAL(waitid)(which, id, report, options | WNOWAIT) == 0 &&
               report->si_status >> 8 != PTRACE_EVENT_EXIT)
            sched_yield();
    }
    int result = REAL(waitid)(which, id, report, options);
    unsigned long child;

    if (result < 0 || !report->si_pid)
        return result;
    if (report->si_status >> 8 == PTRACE_EVENT_FORK)
        counts_allocations = setting("FAULT_REQUEST", 0) == ALLOCATION;
    if (which != P_ALL || !setting("FAULT_CHILD_FIRST", 0))
        return result;
    if (report->si_status >> 8 == PTRACE_EVENT_STOP)
        last_paused = report->si_pid;
    int event = report->si_status >> 8;
    if ((event != PTRACE_EVENT_FORK && event != PTRACE_EVENT_CLONE) ||
        REAL(ptrace)(PTRACE_GETEVENTMSG, report->si_pid, 0, &child) < 0 ||
        (pid_t)child == last_child)
        return result;
    last_child = (pid_t)child;
    return last_child == last_paused ? result
                                     : REAL(waitid)(P_PID, child, report, options & ~WNOHANG);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
