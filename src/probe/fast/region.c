#include "probe/fast/region.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/page.h"
#include "probe/fast/mappings.h"
#include "probe/slack.h"
#include "procfs/memory.h"
#include "procfs/rlimit.h"
#include "procfs/status.h"
#include "ptrace/descriptor.h"
#include "ptrace/dispatch.h"
#include "ptrace/poke.h"
#include "ptrace/resume_points.h"

#define USE_TRAP "--breakpoints trap makes no system call in it, but is very slow."

/* Enough for the live samples of an automatic rate: a table of 2.6 MiB, not of 171 MiB. */
#define SMALL_TABLE_LEVELS 3

/* How many threads are tried in one hold, for one whose stub fits. */
#define STUB_TRIES 8

/* Stays above vm.mmap_min_addr, below which the kernel refuses to map. */
#define LOWEST_ADDRESS 0x100000

/* The room left for the main stack to grow, if its limit is higher than this or there is none. */
#define MOST_STACK_ROOM (UINT64_C(64) << 20)

/* The kernel's default stack_guard_gap: a stack grows no nearer to the mapping under it. */
#define STACK_GUARD_PAGES 256

bool region_find(pid_t tid, const struct mapping *mapping, struct region *region)
{
    if (mapping->offset != GATE_SHARED_AT || strcmp(mapping->path, REGION_PATH) != 0)
        return false;
    region->start = mapping->range.start - mapping->offset;
    region->shared_size = mapping->range.end - mapping->range.start;
    return memory_read(tid, region->start, &region->directory, sizeof region->directory) == 0 &&
           region->directory.magic == GATE_MAGIC;
}

uint64_t region_slots(const struct region *region, size_t area)
{
    return area == 0 ? region->start + GATE_SLOTS_AT : region->directory.islands[area - 1];
}

int region_refuse_diverted(struct failure *why)
{
    return remedy(
        why,
        fail(why, EPERM,
             "it turns our system calls into SIGSYS, by syscall user dispatch or a seccomp filter"),
        USE_TRAP);
}

int region_check_syscalls(const struct probe *probe, struct failure *why)
{
    if (dispatch_is_on(probe->tracee))
        return region_refuse_diverted(why);
    int result = seccomp_check(
        probe->tracee,
        probe->group->settings.is_hands_off ? mappings_trial_hands_off : mappings_trial, why);
    if (result == -EACCES && probe->group->settings.trust_seccomp)
        return 0;
    if (result == -EACCES)
        return remedy(
            why, result,
            "Pass --trust-seccomp if the filter allows memfd_create, mmap, munmap, madvise, "
            "close and futex, as Docker's and systemd's usual ones do. Or else " USE_TRAP);
    return result == -EPERM ? remedy(why, result, USE_TRAP) : result;
}

static long call_in_target(struct syscall_runner *runner, struct stub_call call)
{
    return inject_call(runner->context, call);
}

struct remote_calls {
    struct syscall_runner runner;
    const char *syscall_name;
};

static int offer_to_stub(void *injection, struct range slack)
{
    return inject_fit_stub(injection, slack, GATE_NAME) ? 0 : -ENOSPC;
}

/* Picks a thread, and slack for its stub: in a module that stays loaded, or else in the one that
 * the thread is in. Where the stub depends on the thread, another thread or moment may do. */
static int find_room_for_stub(struct probe *probe, struct injection *injection, struct failure *why)
{
    int result = 0;
    for (int tries = 0; result == 0 && tries < (CPU_STUB_MUST_BE_NEAR ? STUB_TRIES : 1); tries++) {
        result = inject_pick_thread(injection, probe->tracee, why);
        if (result < 0)
            break;
        const struct module *near = address_space_module_at(probe->space, injection_pc(injection));
        if (slack_offer(probe, NULL, offer_to_stub, injection) == 0 ||
            (near && CPU_STUB_MUST_BE_NEAR && offer_to_stub(injection, slack_of(probe, near)) == 0))
            return 0;
    }
    if (result < 0 && result != -ENOSPC)
        return result;
    bool may_help = CPU_STUB_MUST_BE_NEAR && ++probe->retries < PROBE_MAX_RETRIES;
    return remedy(
        why,
        fail(why, may_help ? EAGAIN : ENOSPC, "its code has no unused bytes for our system calls"),
        USE_TRAP);
}

static int begin_remote_calls(struct remote_calls *calls, struct probe *probe,
                              struct injection *injection, struct failure *why)
{
    *calls = (struct remote_calls){
        {call_in_target, injection, .syscall_name = &calls->syscall_name}, NULL};
    int result = region_check_syscalls(probe, why);
    if (result == 0)
        result = find_room_for_stub(probe, injection, why);
    calls->runner.name = injection_stub(injection);
    return result < 0 ? result : inject_begin(injection, probe->patches, why);
}

/* `outcome` is the result of the injected calls: -errno if one of them failed. */
static int end_remote_calls(struct remote_calls *calls, long outcome, struct failure *why)
{
    int result = inject_end(calls->runner.context, why);
    if (result < 0 || outcome >= 0)
        return result;
    if (outcome == INJECT_DIVERTED)
        return region_refuse_diverted(why);
    if (outcome == -EACCES && strcmp(calls->syscall_name, "mmap") == 0)
        return remedy(why, fail(why, EACCES, "a security policy forbids it to map our code"),
                      "Under SELinux its domain needs the permission execmem, and the right to map "
                      "a memfd: `ausearch -m avc` shows the denial. Or else " USE_TRAP);
    /* mmap fails with EAGAIN at the limit on locked memory. Our callers take -EAGAIN as a request
     * to retry, so report ENOMEM instead. */
    result = fail(why, outcome == -EAGAIN ? ENOMEM : (int)-outcome, "%s failed in it: %s",
                  calls->syscall_name, strerror((int)-outcome));
    return remedy(why, result,
                  "It needs one free descriptor and 16 MiB of address space, which must be within "
                  "its limit on locked memory if it uses mlockall. Or else " USE_TRAP);
}

/* How many table levels to map. The mapping is never removed and counts against RLIMIT_AS and
 * RLIMIT_MEMLOCK, so it is kept small if either applies. */
static uint32_t wanted_levels(const struct probe *probe)
{
    if (probe_bounds_live_samples(probe))
        return SMALL_TABLE_LEVELS;
    pid_t tid = tracee_live_tid(probe->tracee);
    bool locks = status_read(tid).locked > 0;
    bool is_limited = rlimit_read(tid, "Max address space") != RLIMIT_NONE;
    return locks || is_limited ? SMALL_TABLE_LEVELS : TABLE_MAX_LEVELS;
}

/* How many blocks the table holds with next to no risk of a full bucket: seven eighths of what
 * fits in the levels before its last. The last level takes what the others' fuller buckets turn
 * away, and the blocks that come before the next thinning. Each thinning renews that risk. */
static size_t table_room(const struct region *region)
{
    uint32_t levels = TABLE_MAX_LEVELS;
    while (levels > 1 && gate_shared_size(levels) > region->shared_size)
        levels--;
    return table_buckets_before(levels - 1) * BUCKET_BLOCKS / 8 * 7;
}

static long map_new(struct region *region, struct syscall_runner *runner, int fd, uint32_t levels)
{
    long start = -ENOMEM;
    for (; levels > 0 && (start == -ENOMEM || start == -EAGAIN); levels /= 2) {
        region->shared_size = align_up(gate_shared_size(levels), page_size());
        start = mappings_create(runner, fd, region->shared_size);
    }
    region->start = start < 0 ? 0 : (uint64_t)start;
    return start;
}

/* Creates the memfd in the target, and returns our own descriptor for it. F_SEAL_SHRINK prevents a
 * truncation, which would give the target SIGBUS. */
static long open_memfd(struct remote_calls *calls, pid_t pid, struct injection *injection)
{
    long theirs = mappings_open(&calls->runner);
    if (theirs < 0)
        return theirs;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", injection_tid(injection), theirs);
    calls->syscall_name = "opening its memfd";
    int fd = descriptor_copy(pid, injection_tid(injection), (int)theirs);
    if (fd < 0 && (fd = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return -errno;
    if (ftruncate(fd, (off_t)(GATE_SHARED_AT + gate_shared_size(1))) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static int write_code(struct region *region, const struct tracee *tracee, const struct image *image)
{
    struct gate_directory *directory = &region->directory;
    *directory = (struct gate_directory){GATE_MAGIC, .image_hash = image->hash};
    int result = tracee_poke(tracee, region->start + image->code.address, image->code.bytes,
                             image->code.size);
    if (result == 0)
        result = tracee_poke(tracee, region->start + offsetof(struct gate_directory, image_hash),
                             &image->hash, sizeof image->hash);
    return result < 0
               ? result
               : tracee_poke(tracee, region->start, &directory->magic, sizeof directory->magic);
}

/* Finds a gate of an earlier run with the same image and enough room. Reuse replaces its data,
 * which is unsafe while a thread is in the gate's code. A thread in a slot is no obstacle. */
static int find_reusable(struct region *region, struct probe *probe, const struct image *image,
                         uint32_t levels, struct failure *why)
{
    int result = 0;
    VEC_EACH (mapping, &probe_mappings(probe)->mappings) {
        struct region old;
        if (!region_find(tracee_live_tid(probe->tracee), mapping, &old) ||
            old.directory.image_hash != image->hash || old.shared_size < gate_shared_size(levels))
            continue;
        if (!resume_points_within(probe->tracee, probe_mappings(probe),
                                  (struct range){old.start, old.start + GATE_SLOTS_AT})) {
            *region = old;
            return 0;
        }
        if (probe->retries < PROBE_MAX_RETRIES)
            result = fail(why, EAGAIN, "a thread is still in the gate of an earlier run");
    }
    return result;
}

int region_install(struct region *region, struct probe *probe, const struct image *image,
                   struct injection *injection, struct failure *why)
{
    struct remote_calls calls;
    uint32_t levels = wanted_levels(probe);
    int result = find_reusable(region, probe, image, levels, why);
    if (result == 0)
        result = begin_remote_calls(&calls, probe, injection, why);
    if (result < 0)
        return result;

    bool is_new = !region->start;
    long fd = open_memfd(&calls, tracee_pid(probe->tracee), injection), outcome = fd;
    if (fd >= 0 && is_new)
        outcome = map_new(region, &calls.runner, injection_fd(injection), levels);
    else if (fd >= 0)
        outcome = mappings_renew(&calls.runner, injection_fd(injection), region->start,
                                 region->shared_size);
    result = end_remote_calls(&calls, outcome, why);
    if (result == 0 && is_new && (result = write_code(region, probe->tracee, image)) < 0)
        fail(why, -result, "cannot write the gate into it: %s", strerror(-result));
    probe->rate_control.live.table_room = table_room(region);
    if (result < 0 && fd >= 0)
        close((int)fd);
    return result < 0 ? result : (int)fd;
}

/* How many bytes under the main stack must stay free. Between a random stack and random libraries
 * the kernel may leave little more than the stack's limit, and on aarch64 that gap is often the
 * only one within a jump of libc. */
static uint64_t stack_room(pid_t tid, struct range stack)
{
    uint64_t limit = rlimit_read(tid, "Max stack size");
    uint64_t growth = limit - min_u64(limit, stack.end - stack.start);
    return min_u64(growth, MOST_STACK_ROOM) + STACK_GUARD_PAGES * page_size();
}

/* The nearest free address within `reach` of `code`, below it if possible; or 0. We take the top of
 * a gap, since the heap may grow into it from below, but the bottom of the gap under the stack. */
static uint64_t free_address_near(struct probe *probe, struct range code, uint64_t reach)
{
    uint64_t best = 0, gap_start = LOWEST_ADDRESS;
    uint64_t size = align_up(GATE_SLOTS_SIZE, page_size());
    VEC_EACH (mapping, &probe_mappings(probe)->mappings) {
        bool is_stack = strcmp(mapping->path, "[stack]") == 0;
        uint64_t room = is_stack ? stack_room(tracee_live_tid(probe->tracee), mapping->range) : 0;
        uint64_t gap_end = min_u64(mapping->range.start - room, code.start + reach);
        uint64_t at = is_stack ? gap_start : gap_end - size;
        bool fits = gap_end >= gap_start + size && at + reach > code.end;
        if (fits && (at < code.start || !best))
            best = at;
        if (is_stack && mapping->range.start > code.start)
            break; /* The next gap may run past the end of user space. */
        gap_start = max_u64(gap_start, mapping->range.end);
    }
    return best;
}

int region_add_island(struct region *region, struct probe *probe, const struct hook *hook,
                      struct injection *injection, struct failure *why)
{
    uint64_t *islands = region->directory.islands;
    int number = 0;
    while (number < GATE_ISLANDS && islands[number])
        number++;
    /* Our own calls may have changed the mappings since the hold began. */
    address_space_read_mappings(probe->space, tracee_live_tid(probe->tracee));
    /* The best place serves all of the module's hooks, and its data is in the detours' reach. */
    uint64_t address = free_address_near(probe, hook->module->code, CPU_JUMP_REACH / 2);
    if (!address)
        address = free_address_near(probe, hook->code, CPU_JUMP_REACH - CPU_LARGEST_PAGE);
    if (number == GATE_ISLANDS || !address)
        return remedy(why, fail(why, ENOTSUP, "there is no free memory within a jump of it"),
                      "Try --breakpoints trap, which is very slow.");

    struct remote_calls calls;
    int result = begin_remote_calls(&calls, probe, injection, why);
    if (result < 0)
        return result;
    long mapped = mappings_add_island(&calls.runner, address);
    result = end_remote_calls(&calls, mapped, why);
    if (result < 0)
        return result;
    islands[number] = (uint64_t)mapped;
    uint64_t entry =
        region->start + offsetof(struct gate_directory, islands) + number * sizeof *islands;
    result = tracee_poke(probe->tracee, entry, &islands[number], sizeof *islands);
    return result < 0 ? fail(why, -result, "cannot write to the gate: %s", strerror(-result))
                      : number + 1;
}
