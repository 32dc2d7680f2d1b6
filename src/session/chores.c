/* What the loop does between stops: collects samples, watches memory, and hands out profiles. */
#include <stdio.h>

#include "session/parts.h"

static uint64_t poll_probes(const struct tracer *tracer)
{
    uint64_t deadline = NEVER;
    VEC_EACH (tracee, &tracer->tracees) {
        if ((*tracee)->owner)
            deadline = min_u64(deadline, probe_poll((*tracee)->owner));
    }
    return deadline;
}

void session_measure(const struct session *session)
{
    VEC_EACH (tracee, &session->tracer->tracees) {
        struct probe *probe = (*tracee)->owner;
        if (probe && probe->heap)
            process_measure(probe->client, probe, tracee_live_tid(*tracee));
    }
}

static bool is_under_way(const struct session *session)
{
    return session->armed && !session_is_leaving(session);
}

/* It has every call that returned before now. */
static struct recording *capture_now(const struct session *session)
{
    poll_probes(session->tracer);
    session_measure(session);
    return session_capture(session);
}

void session_write_now(struct session *session, enum trigger trigger, const char *reason)
{
    if (!is_under_way(session))
        return;
    struct recording *recording = capture_now(session);
    if (reason)
        snprintf(recording->run.end_reason, END_REASON_SIZE, "%s", reason);
    writer_submit(session->writer, recording, trigger);
}

static uint64_t keep_interval(struct session *session, uint64_t now)
{
    uint64_t interval = session->options->interval;
    if (!interval)
        return NEVER;
    if (session->next_interval && now >= session->next_interval)
        session_write_now(session, TRIGGER_INTERVAL, NULL);
    session->next_interval = now + interval - (now - session->armed_at) % interval;
    return session->next_interval;
}

uint64_t session_do_chores(struct session *session)
{
    uint64_t due = poll_probes(session->tracer), now = clock_now();
    if (!is_under_way(session))
        return due;
    struct exchange *exchange = session->server ? server_exchange(session->server) : NULL;
    if (exchange && exchange->wanted)
        exchange_give(exchange, capture_now(session));
    char *alarm = monitor_tick(&session->monitor, session->tracer, now - session->armed_at);
    if (alarm)
        session_write_now(session, TRIGGER_ALARM, alarm);
    free(alarm);
    return min_u64(min_u64(due, keep_interval(session, now)),
                   session->armed_at + session->monitor.due);
}
