/* blocking_call CALL [alone]: each input line is a time-out in milliseconds. The program prints
 * "calling", blocks in CALL, and prints how the call ended. Unless it is alone, another thread
 * allocates. SIGUSR1 is handled and SIGUSR2 ignored. */
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

#include "workers.h"

static volatile sig_atomic_t handled;
static int silent_socket;
static int empty_epoll;
static struct worker worker;

static void on_signal(int number)
{
    (void)number;
    handled = 1;
}

static double now_in_milliseconds(void)
{
    struct timespec now;

    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Makes the call, and returns whether it timed out. */
static bool times_out(const char *call, long milliseconds)
{
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    struct timeval limit = {span.tv_sec, span.tv_nsec / 1000};
    struct epoll_event event;
    sigset_t unsent;
    char byte;

    sigemptyset(&unsent);
    sigaddset(&unsent, SIGPWR);
    if (strcmp(call, "epoll_wait") == 0)
        return epoll_wait(empty_epoll, &event, 1, (int)milliseconds) == 0;
    if (strcmp(call, "epoll_pwait") == 0)
        return epoll_pwait(empty_epoll, &event, 1, (int)milliseconds, &unsent) == 0;
    if (strcmp(call, "poll") == 0)
        return poll(NULL, 0, (int)milliseconds) == 0;
    if (strcmp(call, "nanosleep") == 0)
        return nanosleep(&span, NULL) == 0;
    if (strcmp(call, "sigtimedwait") == 0)
        return sigtimedwait(&unsent, NULL, &span) < 0 && errno == EAGAIN;
    if (strcmp(call, "read") != 0)
        CHECK(setsockopt(silent_socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    if (strcmp(call, "socket_recv") == 0)
        return recv(silent_socket, &byte, 1, 0) < 0 && errno == EAGAIN;
    return read(silent_socket, &byte, 1) < 0 && errno == EAGAIN;
}

static const char *outcome(const char *call, long milliseconds)
{
    /* A socket's time-out is counted in the kernel's ticks, and may be short by one. */
    double tick = strncmp(call, "socket", strlen("socket")) == 0 ? 10 : 0;
    double due = now_in_milliseconds() + (double)milliseconds - tick;

    errno = 0;
    if (times_out(call, milliseconds))
        return now_in_milliseconds() >= due ? "timed out" : "timed out early";
    if (errno == EINTR)
        return handled ? "interrupted by a handler" : "interrupted for no reason";
    return errno ? strerrorname_np(errno) : "returned for no reason";
}

/* A signal sent to the process may go to any thread, and SIGUSR1 must reach the main one. */
static void start_worker_with_sigusr1_blocked(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    worker_start(&worker, churn);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
    workers_await_progress(&worker, 1);
}

int main(int argc, char **argv)
{
    int sockets[2];
    char line[16];
    size_t workers = argc == 2;

    CHECK(argc >= 2);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    silent_socket = sockets[0];
    empty_epoll = epoll_create1(0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0);
    CHECK(signal(SIGUSR2, SIG_IGN) != SIG_ERR);
    if (workers)
        start_worker_with_sigusr1_blocked();
    say("ready");
    while (read_line(line, sizeof line)) {
        handled = 0;
        /* A worker that was released from a stop, and has not run yet, could take the ignored
         * signal that wakes this thread. docs/safety.md lists that race. */
        workers_await_progress(&worker, workers);
        say("calling");
        say(outcome(argv[1], strtol(line, NULL, 10)));
    }
    _exit(0);
}
