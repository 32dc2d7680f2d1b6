/* What the files that implement tracer.h share. */
#pragma once

#include "ptrace/tracer.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

struct tracee *tracee_create(struct tracer *tracer, pid_t pid);

struct thread *thread_find(const struct tracer *tracer, pid_t tid);
struct thread *thread_create(struct tracer *tracer, pid_t tid);
void thread_join(struct thread *thread, struct tracee *tracee, pid_t pid);
void thread_destroy(struct tracer *tracer, struct thread *thread);
void thread_set_state(struct thread *thread, enum thread_state state);

bool thread_has_report(pid_t tid);

/* Takes the report of a stop, which was so far only looked at. */
void thread_consume_report(pid_t tid);

/* Seizes the threads that are not ours yet. Returns how many, or -errno. */
int tracee_seize_new_threads(struct tracee *tracee);

/* The thread is in a PTRACE_EVENT_STOP: holds, detaches or resumes it. */
void thread_paused(struct thread *thread);

/* Moves a hold along. True when it has just become complete. */
bool tracee_check_hold(struct tracee *tracee, uint64_t now);
