/* What the files that implement session.h share. */
#pragma once

#include "base/clock.h"
#include "session/session.h"

#define ATTACH_TIME (10 * SECOND)

static inline bool session_is_leaving(const struct session *session)
{
    return session->ending[0] != '\0';
}

static inline struct process *session_target(const struct session *session)
{
    return session->processes.items[0];
}

/* loop.c: starts to let go of every process. The first reason counts. */
void session_leave(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

/* loop.c: the same, for a run that has failed before it began. */
void session_fail(struct session *session, int result, const struct failure *why);

/* begin.c: checks what can be checked, and then seizes the target or launches it. */
MUST_CHECK int session_check(struct session *session, pid_t *pid);
void session_begin(struct session *session, pid_t pid);

/* begin.c: every process that was there at the start is armed. */
void session_announce(struct session *session);

/* chores.c: returns when it is next due. */
uint64_t session_do_chores(struct session *session);

/* chores.c: has the outputs written in the background. `reason` may be NULL. */
void session_write_now(struct session *session, enum trigger trigger, const char *reason);

/* chores.c: notes how much each process has grown. */
void session_measure(const struct session *session);

/* answer.c */
struct process *session_add_process(struct session *session, pid_t pid);
struct probe *session_add_probe(struct session *session, struct process *process);
void session_give_probe(struct tracee *tracee, struct probe *probe);
void session_abandon(struct tracee *tracee);
void session_answer(struct session *session, const struct stop *stop);
