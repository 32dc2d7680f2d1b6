#include "runtime/crash.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/bus_error.h"
#include "base/log.h"
#include "base/log_queue.h"
#include "base/reserve.h"
#include "base/signal_name.h"
#include "base/wakeup.h"

#define RESCUE_SECONDS 20

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static struct {
    void (*rescue)(void *context);
    void *context;
    int wakeup;
    atomic_int deferred; /* the signal that crash_if_deferred() will die of */
    _Alignas(16) char stack[512 * 1024];
} guard;

static void unblock(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void set_action(const struct sigaction *action)
{
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++)
        sigaction(CRASHES[i], action, NULL);
}

void crash_unguard(void)
{
    guard.rescue = NULL;
    set_action(&(struct sigaction){.sa_handler = SIG_DFL});
    bus_error_guard(); /* mapped files are still read, to name the frames */
}

static void die(int number)
{
    void (*rescue)(void *context) = guard.rescue;
    void *context = guard.context;
    crash_unguard();
    if (rescue) {
        /* A rescue that hangs would keep the target stopped. */
        alarm(RESCUE_SECONDS);
        signal(SIGALRM, SIG_IGN); /* discards one that is pending */
        signal(SIGALRM, SIG_DFL);
        unblock(SIGALRM);
        reserve_open();
        rescue(context);
        log_queue_allow_waiting();
        log_line(LOG_QUIET, "cmemprof-attach: crashed with %s, and let go of the target first",
                 signal_name(number));
    }
    unblock(number);
    raise(number);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (bus_error_repair(info))
        return;
    bool sent = info->si_code <= 0 && info->si_pid != getpid();
    if (!sent && gettid() == getpid()) {
        die(number);
        return;
    }
    guard.deferred = number;
    wakeup_send(guard.wakeup);
    if (sent)
        return;
    for (;;)
        pause();
}

void crash_guard(void (*rescue)(void *context), void *context, int wakeup)
{
    guard.rescue = rescue;
    guard.context = context;
    guard.wakeup = wakeup;
    sigaltstack(&(stack_t){.ss_sp = guard.stack, .ss_size = sizeof guard.stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_crash,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaddset(&action.sa_mask, SIGALRM); /* its handler would jump back into a seize */
    set_action(&action);
}

void crash_if_deferred(void)
{
    int number = atomic_exchange(&guard.deferred, 0);
    if (number)
        die(number);
}

void crash_remove_signals(sigset_t *set)
{
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++)
        sigdelset(set, CRASHES[i]);
}
