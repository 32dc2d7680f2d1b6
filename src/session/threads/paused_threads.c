#include "session/threads/paused_threads.h"

#include <errno.h>

#include "base/clock.h"
#include "procfs/access.h"
#include "procfs/process.h"
#include "ptrace/pause.h"
#include "session/threads/thread_reader.h"
#include "symbols/dwarf/debug_frame.h"
#include "target/process_reader.h"
#include "unwind/unwinder.h"

/* How long the stop waits for all threads: long enough for one that is short of CPU time, unless a
 * thread is already known to wait where no stop reaches it. */
#define PATIENCE SECOND
#define PATIENCE_WITH_STUCK_THREAD (2 * MILLISECOND)

struct reading {
    struct reader *reader;
    struct address_space *space;
    struct unwinder *unwinder;
    struct stack stack;
    bool has_rescanned;
    struct thread_reader thread_reader;
    recorded_threads *threads;
    struct warnings *warnings;
};

/* A module's index of its CFI is built on first use, which must not be during the stop. */
static void load_modules(struct reading *reading)
{
    address_space_read_mappings(reading->space, reading->reader->tid);
    address_space_update_modules(reading->space);
    VEC_EACH (module, address_space_modules(reading->space)) {
        struct elf_fde fde;
        if (!(*module)->elf)
            continue;
        elf_file_find_fde((*module)->elf, (*module)->code.start - (*module)->bias, &fde);
        debug_frame_prefetch(*module);
    }
}

/* The process may have loaded a library since its modules were read. */
static const struct stack *unwind(void *context, const struct unwind_request *request)
{
    struct reading *reading = context;
    struct stack *stack = &reading->stack;
    unwinder_unwind(reading->unwinder, request, stack);
    if ((stack->has_unknown_code || stack->truncated) && !reading->has_rescanned) {
        reading->has_rescanned = true;
        address_space_read_mappings(reading->space, request->tid);
        address_space_update_modules(reading->space);
        unwinder_unwind(reading->unwinder, request, stack);
    }
    return stack;
}

/* The reader belongs to the address space that the modules were read from. */
static bool has_same_memory(struct reading *reading)
{
    char byte;
    reader_read(reading->reader, 0, &byte, 1);
    return !reading->reader->is_gone;
}

static void read_held_threads(void *context, const struct tracee *tracee)
{
    (void)tracee;
    struct reading *reading = context;
    if (has_same_memory(reading))
        thread_reader_read_all(&reading->thread_reader, reading->threads, reading->warnings);
}

static int read_in_stop(struct reading *reading, struct failure *why)
{
    struct thread_reader *reader = &reading->thread_reader;
    struct pause *pause;
    thread_reader_look(reader);
    uint64_t patience = reader->has_uninterruptible ? PATIENCE_WITH_STUCK_THREAD : PATIENCE;
    int result = pause_begin(
        (struct pause_request){reader->pid, read_held_threads, reading, .patience = patience},
        &pause, why);
    if (pause_end(pause).has_cut_call_short)
        warnings_add(reading->warnings, SHORT_CALL_WARNING);
    if (result == 0 && !reading->threads->count)
        return fail(why, ESRCH, "it has ended, or has called exec");
    return result;
}

static void warn_of_unreadable(const struct address_space *space, struct warnings *warnings)
{
    VEC_EACH (module, address_space_modules(space)) {
        if ((*module)->read_error)
            warnings_add(warnings, "cannot read %s, so stacks may end in it: %s", (*module)->path,
                         (*module)->read_error);
    }
}

int paused_threads_read(pid_t pid, struct module_store *store, recorded_threads *threads,
                        struct warnings *warnings, struct failure *why)
{
    struct reading reading = {.threads = threads, .warnings = warnings};
    int result = access_check("/proc", pid, &pid, why);
    if (result < 0)
        return result;
    pid_t tid = procfs_live_thread(pid);
    result = process_reader_open(pid, tid ? tid : pid, &reading.reader);
    if (result < 0)
        return access_explain_reading("/proc", pid, -result, why);
    reading.space = address_space_create(store);
    reading.unwinder = unwinder_create(reading.space, NULL, NULL);
    address_space_use_handle(reading.space, process_reader_handle(reading.reader));
    load_modules(&reading);
    reading.thread_reader = (struct thread_reader){pid, reading.space, unwind, .context = &reading};
    result = read_in_stop(&reading, why);
    warn_of_unreadable(reading.space, warnings);
    thread_reader_release(&reading.thread_reader);
    unwinder_destroy(reading.unwinder);
    address_space_destroy(reading.space);
    reader_destroy(reading.reader);
    return result;
}
