#include "probe/fast/mappings.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gate/layout.h"

#define CALL(runner, name, ...)                                                                    \
    (*(runner)->syscall_name = #name,                                                              \
     (runner)->call(runner, (struct stub_call){SYS_##name, .arguments = {__VA_ARGS__}}))

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define NO_FILE UINT64_MAX
#define CODE (PROT_READ | PROT_EXEC) /* never writable, which sandboxes forbid */
#define DATA (PROT_READ | PROT_WRITE)

long mappings_open(struct syscall_runner *runner)
{
    *runner->syscall_name = "memfd_create";
    struct stub_call call = {
        SYS_memfd_create, {runner->name, MFD_CLOEXEC | MFD_ALLOW_SEALING}, .opens = true};
    return runner->call(runner, call);
}

static long keep_out_of_dumps(struct syscall_runner *runner, uint64_t start, uint64_t shared_size)
{
    long result = CALL(runner, madvise, start + GATE_SHARED_AT, shared_size, MADV_DONTDUMP);
    return result < 0 ? result : (long)start;
}

static long map_private_parts(struct syscall_runner *runner, uint64_t start)
{
    uint64_t local = start + GATE_LOCAL_AT;
    long result =
        CALL(runner, mmap, start, GATE_CODE_SIZE, CODE, ANONYMOUS | MAP_FIXED, NO_FILE, 0);
    if (result >= 0)
        result =
            CALL(runner, mmap, local, GATE_LOCAL_SIZE, DATA, ANONYMOUS | MAP_FIXED, NO_FILE, 0);
    return result < 0 ? result : CALL(runner, madvise, local, GATE_LOCAL_SIZE, MADV_WIPEONFORK);
}

/* Maps the memfd over the whole range first, and the code and local parts on top of it. A file
 * offset therefore equals the offset in the gate's memory. */
long mappings_create(struct syscall_runner *runner, int fd, uint64_t shared_size)
{
    long start = CALL(runner, mmap, 0, GATE_SHARED_AT + shared_size, DATA, MAP_SHARED, fd, 0);
    if (start < 0)
        return start;
    long result = map_private_parts(runner, (uint64_t)start);
    if (result >= 0)
        result = keep_out_of_dumps(runner, (uint64_t)start, shared_size);
    if (result < 0) /* not through CALL, so that the call that failed stays named */
        runner->call(runner,
                     (struct stub_call){
                         SYS_munmap, .arguments = {(uint64_t)start, GATE_SHARED_AT + shared_size}});
    return result;
}

long mappings_renew(struct syscall_runner *runner, int fd, uint64_t start, uint64_t shared_size)
{
    long result = CALL(runner, mmap, start + GATE_SHARED_AT, shared_size, DATA,
                       MAP_SHARED | MAP_FIXED, fd, GATE_SHARED_AT);
    return result < 0 ? result : keep_out_of_dumps(runner, start, shared_size);
}

long mappings_add_island(struct syscall_runner *runner, uint64_t address)
{
    return CALL(runner, mmap, address, GATE_SLOTS_SIZE, CODE, ANONYMOUS | MAP_FIXED_NOREPLACE,
                NO_FILE, 0);
}

static long call_here(struct syscall_runner *runner, struct stub_call call)
{
    (void)runner;
    const uint64_t *a = call.arguments;
    long result = syscall(call.number, a[0], a[1], a[2], a[3], a[4], a[5]);
    return result < 0 ? -errno : result;
}

bool mappings_trial(const char *volatile *syscall_name)
{
    struct syscall_runner here = {call_here, .name = (uint64_t)GATE_NAME,
                                  .syscall_name = syscall_name};
    uint64_t size = gate_shared_size(TABLE_MAX_LEVELS), word = 0, time[2] = {0, 1};
    long fd = mappings_open(&here);
    long start = fd < 0 ? fd : mappings_create(&here, (int)fd, size);
    return start >= 0 && mappings_renew(&here, (int)fd, (uint64_t)start, size) >= 0 &&
           mappings_add_island(&here, (uint64_t)start) == -EEXIST &&
           CALL(&here, munmap, (uint64_t)start, GATE_SHARED_AT + size) == 0 &&
           CALL(&here, close, fd) == 0 && CALL(&here, futex, (uint64_t)&word, FUTEX_WAKE, 1) == 0 &&
           CALL(&here, futex, (uint64_t)&word, FUTEX_WAIT, 1, (uint64_t)time) == -EAGAIN &&
           CALL(&here, restart_syscall, 0) < 0 &&
           CALL(&here, rt_sigprocmask, SIG_SETMASK, (uint64_t)&word, 0, sizeof word) == 0;
}

bool mappings_trial_hands_off(const char *volatile *syscall_name)
{
    struct syscall_runner here = {call_here, .syscall_name = syscall_name};
    uint64_t word = 0;
    return mappings_trial(syscall_name) &&
           CALL(&here, futex, (uint64_t)&word, FUTEX_REQUEUE, 0, 1, (uint64_t)&word) == 0;
}
