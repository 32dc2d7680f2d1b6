#include "probe/thread_names.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/registers.h"
#include "base/clock.h"
#include "base/intern.h"
#include "probe/thread_label.h"
#include "probe/thread_stacks.h"
#include "probe/untraced_threads.h"

#define OTHER_THREADS "[other threads]"

/* A call is drained within this time. */
#define DRAIN_DELAY (200 * MILLISECOND)

/* A thread whose label changes twice within this time may also change it and change it back between
 * two readings. It gets no label until it has kept one for as long. */
#define SETTLING_TIME SECOND

/* The file of a name is kept open if it is read again within this time. */
#define BUSY_INTERVAL (10 * MILLISECOND)
#define MAX_OPEN_FILES 64

struct known_thread {
    pid_t tid;
    struct thread_name name;
    const char *label; /* or NULL */
    int fd;            /* of its name, or -1 */
    bool is_inherited; /* the name is its creator's */
    bool is_in_doubt;  /* the calls that are being drained may have had another label */
    uint64_t read_at;  /* the `now` of the last reading, or 0 */
    uint64_t changed_at, settles_at;
};

struct thread_names {
    struct intern labels;
    struct map threads; /* struct known_thread, by tid */
    size_t open_files;

    struct thread_stacks stacks;
    bool is_hands_off;
    struct untraced_threads untraced;

    pid_t exiting; /* the last thread to reach its exit stop */
    pid_t alone;   /* the only thread at the time of the last call, or 0 */
};

struct thread_names *thread_names_create(bool is_hands_off)
{
    struct thread_names *names = xzalloc(1, sizeof *names);
    names->is_hands_off = is_hands_off;
    names->threads = MAP_OF(struct known_thread);
    return names;
}

static void close_file(struct thread_names *names, struct known_thread *known)
{
    if (known->fd < 0)
        return;
    close(known->fd);
    known->fd = -1;
    names->open_files--;
}

static void forget_threads(struct thread_names *names)
{
    MAP_EACH (slot, &names->threads)
        close_file(names, map_value_at(&names->threads, slot));
    map_clear(&names->threads);
}

void thread_names_destroy(struct thread_names *names)
{
    if (!names)
        return;
    forget_threads(names);
    intern_clear(&names->labels);
    untraced_threads_release(&names->untraced);
    thread_stacks_release(&names->stacks);
    free(names);
}

uint32_t thread_names_cpu_features(void)
{
    return registers_cpu_features();
}

/* ---- Which thread made the call */

/* The calls of a thread are drained at its exit stop. After that, a new thread may get its stack
 * and its thread pointer, even before it is reaped. */
static bool may_have_calls(const struct thread_names *names, const struct thread *thread)
{
    return thread && (!thread_is_exiting(thread) || thread_tid(thread) == names->exiting);
}

/* A vfork child has the thread pointer of its parent, and so passes for it. */
static pid_t find_by_pointer(const struct thread_names *names, const struct tracee *tracee,
                             uint64_t pointer)
{
    const struct thread *live = NULL, *exiting = NULL;
    for (const struct thread *thread = tracee_thread_with_pointer(tracee, pointer); thread;
         thread = thread_next_with_pointer(thread)) {
        if (thread_is_vfork_child(thread) || !may_have_calls(names, thread))
            continue;
        if (thread_is_exiting(thread))
            exiting = thread;
        else if (live)
            return 0;
        else
            live = thread;
    }
    if (live && exiting && thread_generation(live) < thread_generation(exiting))
        return 0;
    return live || exiting ? thread_tid(live ? live : exiting) : 0;
}

/* An exiting thread's stack is looked up afresh, since a new thread may have it by now. */
static pid_t find_by_stack(struct thread_names *names, const struct tracee *tracee, uint64_t sp)
{
    const struct thread *thread =
        tracee_find_thread(tracee, thread_stacks_find(&names->stacks, sp));
    if (thread && !thread_is_exiting(thread))
        return thread_tid(thread);
    thread_stacks_refresh(&names->stacks, tracee, names->exiting);
    thread = tracee_find_thread(tracee, thread_stacks_find(&names->stacks, sp));
    return names->stacks.generation == tracee_generation(tracee) && may_have_calls(names, thread)
               ? thread_tid(thread)
               : 0;
}

/* A thread that is alone may have set its thread pointer since its last stop, as after an exec. */
static pid_t find_caller(struct thread_names *names, const struct tracee *tracee,
                         struct caller caller)
{
    names->alone = tracee_thread_count(tracee) == 1 ? thread_tid(tracee_thread_at(tracee, 0)) : 0;
    if (caller.tid || names->alone)
        return caller.tid ? caller.tid : names->alone;
    return caller.thread_pointer ? find_by_pointer(names, tracee, caller.thread_pointer)
                                 : find_by_stack(names, tracee, caller.sp);
}

/* No exit stop tells when a thread's name can be forgotten. */
static pid_t find_untraced(struct thread_names *names, const struct tracee *tracee,
                           struct caller caller, uint64_t now)
{
    if (names->threads.count > UNTRACED_MAX_THREADS)
        forget_threads(names);
    return untraced_threads_find(&names->untraced, tracee, caller.thread_pointer, caller.is_parked,
                                 now);
}

/* ---- Its label */

static bool is_same_name(struct thread_name a, struct thread_name b)
{
    return memcmp(a.text, b.text, sizeof a.text) == 0;
}

static const char *label_of(struct thread_names *names, const struct tracee *tracee,
                            struct thread_name name)
{
    if (!name.text[0])
        return NULL;
    struct thread_name label = thread_label(name, false), of_program = thread_label(name, true);
    if (!is_same_name(label, of_program) &&
        is_same_name(name, thread_name_read(tracee_pid(tracee))))
        label = of_program;
    size_t number, length = strlen(label.text);
    if (names->labels.entries.count < THREAD_MAX_LABELS)
        number = intern_add(&names->labels, label.text, length);
    else if (!intern_find(&names->labels, label.text, length, &number))
        return OTHER_THREADS;
    return names->labels.entries.items[number].bytes;
}

/* Descriptors are numbered from the lowest that is free. Half of them are left for other uses. */
static void keep_file_open(struct thread_names *names, struct known_thread *known)
{
    struct rlimit limit;
    if (known->fd >= 0 || names->open_files == MAX_OPEN_FILES ||
        (known->fd = thread_name_open(known->tid)) < 0)
        return;
    names->open_files++;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)known->fd > limit.rlim_cur / 2)
        close_file(names, known);
}

static struct thread_name read_name(struct thread_names *names, struct known_thread *known,
                                    uint64_t now)
{
    if (now - known->read_at < BUSY_INTERVAL)
        keep_file_open(names, known);
    struct thread_name name =
        known->fd >= 0 ? thread_name_read_open(known->fd) : thread_name_read(known->tid);
    if (now - known->read_at > DRAIN_DELAY)
        close_file(names, known);
    return name;
}

static bool is_inherited(const struct tracee *tracee, pid_t tid, struct thread_name name)
{
    const struct thread *thread = tracee_find_thread(tracee, tid);
    return thread && thread_creator(thread) &&
           is_same_name(name, thread_name_read(thread_creator(thread)));
}

/* An exec takes the old memory away and renames the thread, some time before it is reported. */
static bool is_in_exec(const struct tracee *tracee, struct caller caller)
{
    char byte;
    return !caller.tid &&
           memory_handle_read_forced(tracee_memory(tracee), caller.sp, &byte, 1) == -ESRCH;
}

/* The first name that a thread gives itself also holds for its calls just before. */
static void take_name(struct thread_names *names, const struct tracee *tracee,
                      struct known_thread *known, struct thread_name name, uint64_t now)
{
    const char *label = label_of(names, tracee, name);
    if (known->label && label != known->label && !known->is_inherited) {
        if (known->changed_at && now - known->changed_at < SETTLING_TIME)
            known->settles_at = now + SETTLING_TIME;
        known->changed_at = now;
    }
    known->is_inherited = !known->label && is_inherited(tracee, known->tid, name);
    known->label = label;
    known->name = name;
}

/* Nothing tells when a thread was renamed. So the calls are in doubt in the drain that finds a new
 * label, and in the next, which has those that were made during the first. A name that an exec gave
 * says nothing of the calls before it, which keep their label as in label_before_exec(). */
static void refresh(struct thread_names *names, const struct tracee *tracee,
                    struct known_thread *known, struct caller caller, uint64_t now)
{
    struct thread_name name = read_name(names, known, now);
    if (!is_same_name(name, known->name) && !is_in_exec(tracee, caller))
        take_name(names, tracee, known, name, now);
    bool was_just_renamed = known->changed_at && known->changed_at >= known->read_at &&
                            now - known->changed_at < DRAIN_DELAY;
    known->is_in_doubt = was_just_renamed || now < known->settles_at;
    known->read_at = now;
}

/* The last calls before an exec are drained after it, when the name is the new program's. */
static const char *label_before_exec(const struct thread_names *names)
{
    const struct known_thread *known =
        names->alone ? map_find(&names->threads, (uint64_t)names->alone) : NULL;
    return known && !known->is_in_doubt ? known->label : NULL;
}

const char *thread_names_find(struct thread_names *names, struct tracee *tracee,
                              struct caller caller, uint64_t now)
{
    if (!caller.tid && !caller.sp)
        return NULL;
    if (!names->is_hands_off && !tracee_thread_count(tracee))
        return label_before_exec(names);
    pid_t tid = names->is_hands_off ? find_untraced(names, tracee, caller, now)
                                    : find_caller(names, tracee, caller);
    if (!tid)
        return NULL;
    struct known_thread *known = map_insert(&names->threads, (uint64_t)tid);
    if (!known->read_at)
        *known = (struct known_thread){tid, .fd = -1};
    if (known->read_at != now)
        refresh(names, tracee, known, caller, now);
    return known->is_in_doubt && !caller.tid && !caller.is_parked ? NULL : known->label;
}

void thread_names_on_exit(struct thread_names *names, const struct thread *thread)
{
    struct known_thread earlier;
    if (names->exiting && names->exiting != thread_tid(thread) &&
        map_remove(&names->threads, (uint64_t)names->exiting, &earlier))
        close_file(names, &earlier);
    names->exiting = thread_tid(thread);
    names->alone = 0;
}
