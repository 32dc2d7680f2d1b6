#include "ptrace/stragglers.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ptrace/internal.h"

static void detach_stopped_threads(void)
{
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (!WIFSTOPPED(status))
            continue;
        bool is_signal = status >> 16 == 0 && WSTOPSIG(status) != SYSCALL_STOP;
        struct registers registers;
        if ((is_signal || status >> 16 == PTRACE_EVENT_STOP) &&
            registers_read(tid, &registers) == 0)
            restart_on_pause(&(struct restart){0},
                             (struct call_thread){tid, tid, &NO_MEMORY_HANDLE}, registers);
        ptrace(PTRACE_DETACH, tid, 0, is_signal ? WSTOPSIG(status) : 0);
    }
}

static void on_child_signal(int number)
{
    int error = errno;
    if (gettid() == getpid())
        detach_stopped_threads();
    else
        tgkill(getpid(), getpid(), number);
    errno = error;
}

void stragglers_detach_as_they_stop(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_signal, .sa_flags = SA_RESTART},
              NULL);
    detach_stopped_threads();
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
