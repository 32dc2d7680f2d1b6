/* Preloaded into the tracer, makes it crash at one of its calls of ptrace():
 *
 *   FAULT_CALL     which call, counting from 1
 *   FAULT_REQUEST  if set, only calls with this request are counted; PTRACE_SYSCALL counts as
 *                  PTRACE_CONT
 *   FAULT_MOMENT   "before" or "after" that call
 *   FAULT_SIGNAL   the signal to raise; if unset, a write through a null pointer
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>

#include "target.h"

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

static void crash_if_moment_is(const char *now)
{
    const char *moment = getenv("FAULT_MOMENT");
    int number = (int)setting("FAULT_SIGNAL", 0);

    if (!moment || strcmp(moment, now) != 0)
        return;
    write_line(STDERR_FILENO, "fault_shim: crashing");
    if (number)
        CHECK(raise(number) == 0);
    else
        *(volatile char *)keep(NULL) = 0;
}

long ptrace(enum __ptrace_request request, ...)
{
    static long calls;
    long (*real_ptrace)(enum __ptrace_request, ...) = dlsym(RTLD_NEXT, "ptrace");
    va_list arguments;

    va_start(arguments, request);
    pid_t pid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);

    long kind = request == PTRACE_SYSCALL ? PTRACE_CONT : request;
    bool chosen = setting("FAULT_REQUEST", kind) == kind && ++calls == setting("FAULT_CALL", 0);
    if (chosen)
        crash_if_moment_is("before");
    long result = real_ptrace(request, pid, address, data);
    if (chosen)
        crash_if_moment_is("after");
    return result;
}
