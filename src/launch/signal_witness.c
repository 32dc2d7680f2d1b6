#include "launch/signal_witness.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "procfs/file.h"
#include "runtime/crash.h"

/* The kernel signals a process group's members one at a time, so the witness may get its signal
 * slightly after we do. */
#define SIGNAL_WAIT (10 * MILLISECOND)
#define ANSWER_WAIT_MS 1000

/* The witness must not keep an inherited pipe open: its reader would never see end of file. */
static void keep_only_stdin(void)
{
    id_list descriptors = {0};
    procfs_list_ids("/proc/self/fd", &descriptors);
    VEC_EACH (fd, &descriptors) {
        if (*fd != STDIN_FILENO)
            close(*fd);
    }
    VEC_FREE(&descriptors);
}

/* For each signal number that comes in on the channel, answers whether that signal is pending. */
static void report_signals(int channel)
{
    crash_unguard();
    prctl(PR_SET_NAME, "signal-witness");
    dup2(channel, STDIN_FILENO);
    keep_only_stdin();
    for (uint8_t signal; read(STDIN_FILENO, &signal, 1) == 1;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        struct timespec wait = clock_timespec(SIGNAL_WAIT);
        bool got = sigtimedwait(&set, NULL, &wait) == signal;
        send(STDIN_FILENO, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

int signal_witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    if (fork() == 0)
        report_signals(ends[1]);
    close(ends[1]);
    return ends[0];
}

bool signal_witness_also_got(int witness, int signal)
{
    uint8_t number = (uint8_t)signal;
    bool got = false;
    return send(witness, &number, 1, MSG_NOSIGNAL) == 1 &&
           poll(&(struct pollfd){.fd = witness, .events = POLLIN}, 1, ANSWER_WAIT_MS) == 1 &&
           read(witness, &got, sizeof got) == sizeof got && got;
}
