#include "session/heaps/exit_checks.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "procfs/status.h"
#include "session/heaps/exit_readings.h"
#include "session/heaps/exit_survey.h"

/* How long a process is kept from ending: until a vfork child has left its memory, until its other
 * threads have exited, and in all. */
#define SHARER_TIMEOUT (500 * MILLISECOND)
#define THREADS_TIMEOUT (5 * SECOND)
#define CHECK_TIMEOUT (60 * SECOND)

/* A survey that runs out of time gets this long to give the account and the census. */
#define SURVEY_GRACE SECOND

/* How often we look for a main thread that has exited without a stop, which sends no report. */
#define MAIN_THREAD_CHECK (10 * MILLISECOND)

/* The frame of exit(), unless _exit() calls another function; and the most code that it has. */
#define EXIT_DEPTH 2
#define EXIT_FRAMES 5 /* the caller of exit() is among so many */
#define LARGEST_EXIT 48

#define UNSEEN_THREAD "one of its threads exited before its registers could be read"

struct exit_check {
    struct binding binding;      /* its probe lasts only as long as `tracee` */
    const struct tracee *tracee; /* NULL once the kept thread has been resumed */
    thread_state_list threads;   /* those that the exit of the process has ended */
    pid_t kept;                  /* or 0 */
    uint64_t kept_at;
    struct heap_source *source;
    struct exit_survey *survey; /* NULL until it has started */
};

struct exit_checks {
    const struct options *options;
    struct tracer *tracer;
    int wakeup;
    struct worker *worker;
    VEC(struct exit_check) all;
    struct exit_readings readings;
};

struct exit_checks *exit_checks_create(const struct options *options, struct tracer *tracer,
                                       int wakeup)
{
    struct exit_checks checks = {options, tracer, wakeup, .worker = worker_create(wakeup)};
    checks.readings = (struct exit_readings){tracer, .worker = checks.worker};
    return xcopy(&checks, sizeof checks);
}

void exit_checks_destroy(struct exit_checks *checks)
{
    if (!checks)
        return;
    worker_destroy(checks->worker);
    VEC_FREE(&checks->all);
    free(checks);
}

static struct exit_check *find(const struct exit_checks *checks, const struct tracee *tracee)
{
    VEC_EACH (check, &checks->all) {
        if (check->tracee == tracee)
            return check;
    }
    return NULL;
}

/* Lets the process end. Unless its heap has been read, its leaks are undecided for that reason. */
static void let_go(const struct exit_checks *checks, struct exit_check *check, const char *reason)
{
    if (check->kept && !(check->survey && check->survey->has_read)) {
        check->binding.process->findings = heap_findings_undecided(reason);
        if (check->survey)
            check->survey->is_cancelled = true;
    }
    if (check->kept)
        tracer_resume_kept(checks->tracer, check->kept);
    check->kept = 0;
    check->tracee = NULL;
}

/* A thread of the process itself that has yet to exit, or 0. The main thread comes last. */
static pid_t remaining_thread(const struct tracee *tracee, bool *is_shared)
{
    pid_t pid = tracee_pid(tracee), found = 0;
    *is_shared = false;
    for (size_t i = 0; i < tracee_thread_count(tracee); i++) {
        const struct thread *thread = tracee_thread_at(tracee, i);
        if (thread_is_exiting(thread))
            continue;
        if (thread_pid(thread) != pid)
            *is_shared = true;
        else if (!found || found == pid)
            found = thread_tid(thread);
    }
    return found;
}

static void start_survey(const struct exit_checks *checks, struct exit_check *check)
{
    const struct process *process = check->binding.process;
    check->source = heap_source_open(process->info.pid, check->kept);
    if (!check->source->reader) {
        let_go(checks, check, check->source->refusal);
        return;
    }
    heap_source_add_samples(check->source, check->binding.probe, process->heap);
    check->survey = exit_survey_start(
        checks->worker,
        &(struct exit_survey){
            .pid = process->info.pid,
            .allocator = process->allocator,
            .source = check->source,
            .threads = check->threads,
            .has_every_sample = process->heap_start != HEAP_WAS_UNKNOWN &&
                                process->info.was_profiled && heap_has_every_block(process->heap),
            .is_forked = process->heap_start == HEAP_WAS_INHERITED,
            .deadline = check->kept_at + CHECK_TIMEOUT - SURVEY_GRACE,
            .wakeup = checks->wakeup,
        });
    check->threads = (thread_state_list){0};
}

/* Why the check will never be ready, or NULL. */
static const char *find_obstacle(const struct exit_check *check, pid_t remaining, bool is_shared)
{
    uint64_t waited = clock_now() - check->kept_at;
    if (tracee_may_have_missed_exit_stop(check->tracee))
        return UNSEEN_THREAD;
    if (!remaining)
        return is_shared && waited >= SHARER_TIMEOUT
                   ? "it shares its memory with a process that still ran"
                   : NULL;
    if (waited >= THREADS_TIMEOUT)
        return "one of its threads was slow to exit";
    if (remaining != tracee_pid(check->tracee))
        return NULL;
    struct status status = status_read(remaining);
    return status_has_ended(&status) ? UNSEEN_THREAD : NULL;
}

static void start_if_ready(const struct exit_checks *checks, struct exit_check *check)
{
    bool is_shared;
    pid_t remaining = remaining_thread(check->tracee, &is_shared);
    const char *obstacle = find_obstacle(check, remaining, is_shared);
    if (obstacle)
        let_go(checks, check, obstacle);
    else if (!remaining && !is_shared)
        start_survey(checks, check);
}

/* exit() only calls __run_exit_handlers(), which calls _exit(). That tells it without a symbol. */
static bool is_exit(struct frame frame)
{
    struct elf_fde fde;
    if (!frame.module || !frame.module->elf)
        return false;
    uint64_t address = frame.address - frame.module->bias;
    return elf_file_find_fde(frame.module->elf, address, &fde) &&
           range_size(fde.code) <= LARGEST_EXIT && address + 1 == fde.code.end;
}

/* The frames of exit() lie where those of main() and its callees were, and do not overwrite all of
 * their variables. So the thread is taken as it was when it called exit(). */
static void drop_exit_frames(struct probe *probe, struct thread_state *thread)
{
    if (!thread->has_registers || !probe)
        return;
    probe_read_mappings(probe, thread->tid);
    const struct stack *stack = probe_unwind_stopped(probe, thread->tid);
    size_t frames = min_u64(min_u64(stack->restored, stack->uninterrupted), EXIT_FRAMES);
    for (size_t depth = EXIT_DEPTH; depth + 1 < frames; depth++) {
        if (stack->frames[depth].module == stack->frames[0].module &&
            is_exit(stack->frames[depth]) &&
            (depth == EXIT_DEPTH || module_is_c_library(stack->frames[0].module))) {
            registers_return_to(&thread->registers, &stack->registers[depth + 1]);
            thread->sp = registers_sp(&thread->registers);
            return;
        }
    }
}

/* A thread that calls exit(2) ends alone, and its stack is no root. Any other is being killed, by
 * exit_group or by an exec. An exec waits for those, so only the caller of exit_group, or the last
 * thread, may be kept. */
static bool check_on_thread_exit(struct exit_checks *checks, struct binding binding,
                                 const struct stop *stop)
{
    if (!WIFEXITED(stop->status) || thread_pid(stop->thread) != binding.process->info.pid ||
        binding.process->findings)
        return false;
    bool is_shared, is_last = !remaining_thread(stop->tracee, &is_shared);
    struct exit_check *check = find(checks, stop->tracee);
    struct registers registers;
    long syscall = registers_read(thread_tid(stop->thread), &registers) == 0
                       ? registers_syscall(&registers)
                       : SYS_exit;
    if (syscall == SYS_exit && !is_last)
        return false;
    if (!check) {
        check = VEC_PUSH(&checks->all, {binding, .tracee = stop->tracee});
        binding.process->users++;
    }
    struct thread_state *state =
        VEC_PUSH(&check->threads, thread_state_read(thread_tid(stop->thread)));
    if (syscall == SYS_exit_group)
        drop_exit_frames(binding.probe, state);
    bool keeps = !check->kept && (syscall == SYS_exit_group || is_last);
    if (keeps) {
        thread_keep_in_exit_stop(stop->thread);
        check->kept = thread_tid(stop->thread);
        check->kept_at = clock_now();
    }
    if (is_last && !check->survey)
        start_if_ready(checks, check);
    return keeps;
}

/* A check that keeps the thread does so until after the reading, which is ahead of its survey. */
bool exit_checks_on_thread_exit(struct exit_checks *checks, struct binding binding,
                                const struct stop *stop)
{
    const struct options *options = checks->options;
    bool reads = options->explains_growth && !tracee_live_tid(stop->tracee);
    if (reads)
        exit_readings_start(&checks->readings, binding.process, stop, options);
    if (options->checks_leaks && check_on_thread_exit(checks, binding, stop))
        return true;
    if (reads)
        exit_readings_keep(&checks->readings, stop->thread);
    return reads;
}

void exit_checks_forget(struct exit_checks *checks, const struct tracee *tracee)
{
    exit_readings_let_go(&checks->readings, tracee);
    struct exit_check *check = find(checks, tracee);
    if (check)
        let_go(checks, check, "it ended before its heap was read");
}

static void take_results(struct exit_check *check)
{
    struct process *process = check->binding.process;
    if (check->survey && !check->survey->is_cancelled) {
        process->findings = heap_findings_share(check->survey->findings);
        if (check->survey->account.was_made)
            process->info.memory = check->survey->account;
    }
    if (check->survey)
        job_release(&check->survey->job);
    heap_source_destroy(check->source);
    thread_states_release(&check->threads);
    process->users--;
}

/* Returns when it next needs a look. */
static uint64_t advance(const struct exit_checks *checks, struct exit_check *check)
{
    if (check->kept && !check->survey)
        start_if_ready(checks, check);
    uint64_t now = clock_now(), deadline = check->kept_at + CHECK_TIMEOUT;
    if (check->kept && check->survey && (check->survey->has_read || now >= deadline))
        let_go(checks, check, "the time for the check ran out");
    return !check->kept ? NEVER : check->survey ? deadline : now + MAIN_THREAD_CHECK;
}

uint64_t exit_checks_poll(struct exit_checks *checks)
{
    uint64_t due = exit_readings_poll(&checks->readings);
    for (size_t i = checks->all.count; i-- > 0;) {
        struct exit_check *check = &checks->all.items[i];
        due = min_u64(due, advance(checks, check));
        if (!check->tracee && (!check->survey || check->survey->job.done)) {
            take_results(check);
            VEC_CLOSE_GAP(&checks->all, i);
        }
    }
    return due;
}

void exit_checks_cancel(struct exit_checks *checks)
{
    exit_readings_let_go(&checks->readings, NULL);
    VEC_EACH (check, &checks->all) {
        if (check->kept)
            let_go(checks, check, "the check was cancelled");
    }
}

bool exit_checks_keep_threads(const struct exit_checks *checks)
{
    VEC_EACH (check, &checks->all) {
        if (check->kept)
            return true;
    }
    return exit_readings_keep_threads(&checks->readings);
}

void exit_checks_finish(struct exit_checks *checks)
{
    exit_readings_finish(&checks->readings);
    VEC_EACH (check, &checks->all) {
        while (check->survey && !worker_wait(checks->worker, &check->survey->job, NEVER / 2))
            continue;
        take_results(check);
    }
    checks->all.count = 0;
}
