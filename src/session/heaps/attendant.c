#include "session/heaps/attendant.h"

#include "base/log.h"

/* Quicker work shows no progress. */
#define SHOWS_AFTER (500 * MILLISECOND)

static void take_signals(struct attendant *attendant)
{
    for (struct signalfd_siginfo signal; signals_next(attendant->signals, &signal);) {
        int number = (int)signal.ssi_signo;
        if (number == SIGCHLD || number == SIGUSR1 || number == SIGPIPE)
            continue;
        if (attendant->command)
            command_on_signal(attendant->command, &signal);
        attendant->was_cancelled |= clock_now() >= attendant->deaf_until;
    }
}

static bool on_poll(void *context, const char *stage, double fraction)
{
    struct attendant *attendant = context;
    take_signals(attendant);
    if (clock_now() >= attendant->shows_from) {
        log_progress("%s: %.0f%% (Ctrl-C gives what is known)", stage, 100 * fraction);
        attendant->has_shown = true;
    }
    return !attendant->was_cancelled;
}

struct progress attendant_progress(struct attendant *attendant, uint64_t deadline)
{
    /* A command that still runs writes to the terminal too. */
    bool shows =
        log_can_show_progress() && !(attendant->command && command_pid(attendant->command));
    if (!attendant->shows_from)
        attendant->shows_from = shows ? clock_now() + SHOWS_AFTER : NEVER;
    take_signals(attendant);
    return (struct progress){deadline, on_poll, attendant,
                             .state =
                                 attendant->was_cancelled ? PROGRESS_CANCELLED : PROGRESS_RUNNING};
}

void attendant_finish(struct attendant *attendant)
{
    if (attendant->has_shown)
        log_progress("%s", "");
}
