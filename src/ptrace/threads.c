/* The table of traced threads and address spaces. */
#include "procfs/status.h"
#include "ptrace/internal.h"

#include "base/clock.h"

struct tracer *tracer_create(struct tracer_settings settings)
{
    struct tracer *tracer = xzalloc(1, sizeof *tracer);
    tracer->threads = MAP_OF(struct thread *);
    tracer->settings = settings;
    tracer->next_timeout = NEVER;
    reports_reset(tracer);
    return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
    if (!tracer)
        return;
    for (size_t i = tracer->tracees.count; i-- > 0;)
        tracee_destroy(tracer->tracees.items[i]);
    MAP_EACH (slot, &tracer->threads)
        free(*(struct thread **)map_value_at(&tracer->threads, slot));
    map_clear(&tracer->threads);
    VEC_FREE(&tracer->tracees);
    VEC_FREE(&tracer->timed);
    VEC_FREE(&tracer->init_deaths);
    free(tracer);
}

size_t tracer_tracee_count(const struct tracer *tracer)
{
    return tracer->tracees.count;
}

struct tracee *tracer_tracee_at(const struct tracer *tracer, size_t index)
{
    return tracer->tracees.items[index];
}

bool tracer_is_rescuing(const struct tracer *tracer)
{
    return tracer->rescuing;
}

bool tracer_has_cut_call_short(const struct tracer *tracer)
{
    return tracer->has_cut_call_short;
}

struct tracee *tracee_create(struct tracer *tracer, pid_t pid)
{
    struct tracee *tracee = xzalloc(1, sizeof *tracee);
    *tracee = (struct tracee){tracer, pid, .memory = memory_handle_open(pid),
                              .by_pointer = MAP_OF(struct thread *), .all_seized = true};
    tracer->all_run = false;
    VEC_PUSH(&tracer->tracees, tracee);
    return tracee;
}

void tracee_destroy(struct tracee *tracee)
{
    struct tracer *tracer = tracee->tracer;
    for (size_t i = tracer->init_deaths.count; i-- > 0;) {
        if (tracer->init_deaths.items[i].tracee == tracee)
            VEC_SWAP_OUT(&tracer->init_deaths, i);
    }
    for (size_t i = tracee->threads.count; i-- > 0;)
        thread_destroy(tracer, tracee->threads.items[i]);
    VEC_REMOVE(&tracer->tracees, tracee);
    VEC_FREE(&tracee->threads);
    map_clear(&tracee->by_pointer);
    memory_handle_close(&tracee->memory);
    free(tracee);
}

void tracee_set_mode(struct tracee *tracee, enum tracee_mode mode)
{
    tracee->mode = mode;
    tracee->tracer->all_run = false;
}

struct thread *tracee_thread(const struct tracee *tracee, enum thread_state state)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == state)
            return *thread;
    }
    return NULL;
}

pid_t tracee_traced_tid(const struct tracee *tracee)
{
    for (enum thread_state state = 0; state < THREAD_EXITING; state++) {
        if (tracee->in_state[state])
            return tracee_thread(tracee, state)->tid;
    }
    return 0;
}

pid_t tracee_live_tid(const struct tracee *tracee)
{
    pid_t tid = tracee_traced_tid(tracee);
    return tid || (tracee->all_seized && !tracee->seize_error) ? tid : tracee->untraced.tid;
}

pid_t tracee_stopped_tid(const struct tracee *tracee)
{
    return tracee->in_state[THREAD_HELD] ? tracee_thread(tracee, THREAD_HELD)->tid : 0;
}

pid_t tracee_pid(const struct tracee *tracee)
{
    return tracee->pid;
}

const struct tracer *tracee_tracer(const struct tracee *tracee)
{
    return tracee->tracer;
}

const struct memory_handle *tracee_memory(const struct tracee *tracee)
{
    return &tracee->memory;
}

size_t tracee_thread_count(const struct tracee *tracee)
{
    return tracee->threads.count;
}

const struct thread *tracee_thread_at(const struct tracee *tracee, size_t index)
{
    return tracee->threads.items[index];
}

const struct thread *tracee_find_thread(const struct tracee *tracee, pid_t tid)
{
    const struct thread *thread = tid ? thread_find(tracee->tracer, tid) : NULL;
    return thread && thread->tracee == tracee ? thread : NULL;
}

const struct thread *tracee_thread_with_pointer(const struct tracee *tracee, uint64_t pointer)
{
    struct thread **first = pointer ? map_find(&tracee->by_pointer, pointer) : NULL;
    return first ? *first : NULL;
}

const struct thread *thread_next_with_pointer(const struct thread *thread)
{
    return thread->next_with_pointer;
}

uint64_t tracee_generation(const struct tracee *tracee)
{
    return tracee->generation;
}

bool tracee_is_running(const struct tracee *tracee)
{
    return tracee->mode == TRACEE_RUNS || tracee->mode == TRACEE_UNTRACED;
}

bool tracee_has_other_processes(const struct tracee *tracee)
{
    return tracee->sharers > 0;
}

bool tracee_may_have_missed_exit_stop(const struct tracee *tracee)
{
    return tracee->may_have_missed_exit_stop;
}

pid_t tracee_namespace_pid(struct tracee *tracee)
{
    if (!tracee->namespace_pid) {
        pid_t pid = status_read(tracee->pid).namespace_pid;
        tracee->namespace_pid = pid ? pid : tracee->pid;
    }
    return tracee->namespace_pid;
}

size_t tracee_count_killed_unseen(const struct tracee *tracee)
{
    return tracee->killed_unseen;
}

int tracee_seize_error(const struct tracee *tracee)
{
    return tracee->seize_error;
}

pid_t thread_tid(const struct thread *thread)
{
    return thread->tid;
}

bool thread_is_exiting(const struct thread *thread)
{
    return thread->state == THREAD_EXITING;
}

pid_t thread_pid(const struct thread *thread)
{
    return thread->pid;
}

uint64_t thread_first_sp(const struct thread *thread)
{
    return thread->first_sp;
}

uint64_t thread_pointer(const struct thread *thread)
{
    return thread->pointer;
}

uint64_t thread_generation(const struct thread *thread)
{
    return thread->generation;
}

bool thread_is_group_stopped(const struct thread *thread)
{
    return thread->group_stopped;
}

pid_t thread_creator(const struct thread *thread)
{
    return thread->creator;
}

bool thread_is_vfork_child(const struct thread *thread)
{
    return thread->is_vfork_child;
}

struct thread_signals thread_signals(const struct thread *thread)
{
    return thread->signals;
}

struct thread *thread_create(struct tracer *tracer, pid_t tid)
{
    struct thread *thread = xzalloc(1, sizeof *thread);
    thread->tid = tid;
    *(struct thread **)map_insert(&tracer->threads, (uint64_t)tid) = thread;
    return thread;
}

void thread_join(struct thread *thread, struct tracee *tracee, pid_t pid)
{
    thread->index = tracee->threads.count;
    VEC_PUSH(&tracee->threads, thread);
    tracee->sharers += pid != tracee->pid;
    tracee->in_state[thread->state]++;
    thread->generation = ++tracee->generation;
    thread->tracee = tracee;
    thread->pid = pid;
}

void thread_move_to(struct thread *thread, size_t index)
{
    struct thread **threads = thread->tracee->threads.items, *other = threads[index];
    other->index = thread->index;
    threads[other->index] = other;
    thread->index = index;
    threads[index] = thread;
}

/* After a crash no thread is looked up by its pointer, so the map is dropped from use. */
static void set_pointer(struct thread *thread, uint64_t pointer)
{
    struct map *by_pointer = &thread->tracee->by_pointer;
    if (thread->tracee->tracer->rescuing)
        return;
    if (thread->pointer) {
        struct thread **first = map_find(by_pointer, thread->pointer), **link = first;
        while (*link != thread)
            link = &(*link)->next_with_pointer;
        *link = thread->next_with_pointer;
        if (!*first)
            map_remove(by_pointer, thread->pointer, NULL);
    }
    thread->pointer = pointer;
    thread->tracee->generation++;
    if (pointer) {
        struct thread **first = map_insert(by_pointer, pointer);
        thread->next_with_pointer = *first;
        *first = thread;
    }
}

static void leave_tracee(struct thread *thread)
{
    struct tracee *tracee = thread->tracee;
    set_pointer(thread, 0);
    thread_set_untraced_child(thread, false);
    tracee->sharers -= thread->pid != tracee->pid;
    tracee->in_state[thread->state]--;
    thread_move_to(thread, --tracee->threads.count);
    tracee->tracer->all_run &= tracee->threads.count > 0;
}

void thread_destroy(struct tracer *tracer, struct thread *thread)
{
    if (thread->tracee)
        leave_tracee(thread);
    reports_forget(tracer, thread);
    map_remove(&tracer->threads, (uint64_t)thread->tid, NULL);
    free(thread);
}

void thread_set_state(struct thread *thread, enum thread_state state)
{
    if (thread->tracee) {
        thread->tracee->in_state[thread->state]--;
        thread->tracee->in_state[state]++;
        if (state == THREAD_EXITING)
            thread->generation = ++thread->tracee->generation;
    }
    thread->state = state;
}

void thread_set_untraced_child(struct thread *thread, bool has_one)
{
    thread->tracee->sharers -= thread->has_untraced_child;
    thread->tracee->sharers += has_one;
    thread->has_untraced_child = has_one;
}

int thread_read_registers(struct thread *thread, struct registers *registers)
{
    int result = registers_read(thread->tid, registers);
    if (result == 0 && thread->pointer != registers_thread_pointer(registers))
        set_pointer(thread, registers_thread_pointer(registers));
    return result;
}
