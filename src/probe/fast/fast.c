/* Fast breakpoints: a jump to the gate, which makes the sampling decision inside the target. */
#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/log.h"
#include "hooks/calling.h"
#include "probe/fast/drain.h"
#include "probe/fast/presence.h"
#include "probe/fast/slots.h"
#include "procfs/memory.h"
#include "ptrace/dispatch.h"

/* Each gate numbers its blocks from 1, and gets a range of ids this large. */
#define IDS_PER_GATE (UINT64_C(1) << 44)

/* A drain that finds this many records is repeated at once. An automatic rate yields fewer between
 * two polls. */
#define MANY_RECORDS 256

struct fast {
    struct image image;
    struct region region;
    struct module module; /* the gate's image as loaded in the target */
    struct injection *injection;
    slot_list slots;
    struct channel channel;
    struct presence presence; /* only with --hands-off */
    struct drain drain;
};

static int arm_gate(struct fast *fast, pid_t tid, uint64_t *random, struct failure *why)
{
    struct gate_local local = {.epoch = fast->drain.epoch = (uint32_t)random_next(random) | 1};
    for (size_t i = 0; i < GATE_RANDOM_STATES; i++)
        local.random[i].state = random_next(random) | 1;
    int result = memory_write(tid, fast->region.start + GATE_LOCAL_AT, &local, sizeof local);
    return result < 0 ? fail(why, -result, "cannot arm the gate: %s", strerror(-result)) : 0;
}

static int fast_prepare(struct probe *probe, struct failure *why)
{
    struct fast *fast = probe->fast;
    int result = fast->image.elf ? 0 : image_open(&fast->image, why);
    if (result < 0)
        return result;
    int fd = region_install(&fast->region, probe, &fast->image, fast->injection, why);
    result = fd < 0 ? fd
                    : channel_open(&fast->channel, fd, fast->region.shared_size,
                                   probe->group->settings.wakeup, why);
    if (result < 0)
        return result;

    uint64_t start = fast->region.start;
    pid_t tid = injection_tid(fast->injection);
    fast->module = (struct module){
        .elf = fast->image.elf, .bias = start, .code = {start, start + GATE_SLOTS_AT}};
    address_space_set_injected(probe->space, &fast->module);
    slots_read(&fast->region, tid, &fast->slots);
    fast->drain.id_base = probe->group->last_id;
    probe->group->last_id += IDS_PER_GATE;
    fast->drain.channel = &fast->channel;
    fast->drain.probe = probe;
    fast->drain.stacks.published = &fast->channel.shared->stacks;
    fast->drain.walks.published = &fast->channel.shared->walks;
    if (probe->group->settings.rate_policy.rate == 1)
        channel_widen_ring(&fast->channel);
    if (probe->group->settings.is_hands_off &&
        (result = presence_start(&fast->presence, fast->channel.shared, why)) < 0)
        return result;
    fast->channel.shared->cpu_features = thread_names_cpu_features();
    /* With --alloc, only mremap draws by its stratum, and its samples have no weight. */
    fast->channel.shared->strata.takes_all =
        probe->group->settings.rate_policy.rate == 1 || hook_table_is_custom(probe->hooks);
    probe_start_sampling(probe, &fast->channel.shared->throttle);
    return arm_gate(fast, tid, &probe->group->random, why);
}

static int check_hook(const struct hook *hook, struct failure *why)
{
    struct code displaced = {0};
    if (max_u64(hook->spec.size, hook->spec.block) > CPU_REGISTER_ARGUMENTS)
        return fail(why, ENOTSUP, "that argument is passed on the stack");
    if (hook->spec.throws && !hook->stand_in)
        return fail(why, ENOTSUP, "it may throw, and no malloc can stand in for it");
    if (hook->code.start % CPU_SMALLEST_PAGE > CPU_SMALLEST_PAGE - CPU_JUMP_SIZE)
        return fail(why, ENOTSUP, "a jump at its entry would cross a page, and could be torn");
    int result = calling_check(hook, why);
    if (result == 0)
        result = hook_displaced_code(hook, CPU_JUMP_SIZE, &displaced, why);
    return result < 0 ? result : hook_check_jumps(hook, displaced, why);
}

static int fast_check_hook(const struct hook *hook, struct failure *why)
{
    int result = check_hook(hook, why);
    return result < 0 ? remedy(why, result, "Try --breakpoints trap, which is very slow.") : 0;
}

static int fast_place(struct probe *probe, struct hook *hook, struct failure *why)
{
    struct fast *fast = probe->fast;
    struct region *region = &fast->region;
    int result = -ERANGE;
    known_walks_withdraw(&fast->drain.walks); /* a call from this hook will be nested */
    hook->spec.records_every_free = hook->spec.block && probe_keeps_freeing_stacks(probe);
    for (size_t area = 0; result == -ERANGE && area < REGION_AREAS && region_slots(region, area);
         area++)
        result = slots_place(&fast->slots, region, area, &fast->image, probe->tracee, hook, why);
    if (result != -ERANGE)
        return result;

    int area = region_add_island(region, probe, hook, fast->injection, why);
    result = area < 0 ? area
                      : slots_place(&fast->slots, region, (size_t)area, &fast->image, probe->tracee,
                                    hook, why);
    return result == -ERANGE ? fail(why, ENOTSUP, "its first instructions cannot be moved so far")
                             : result;
}

static bool fast_poll(struct probe *probe, pid_t tid)
{
    struct fast *fast = probe->fast;
    return drain_records(&fast->drain, tid) >= MANY_RECORDS;
}

static void fast_forget(struct probe *probe, const struct map *ids)
{
    drain_forget(&probe->fast->drain, ids);
}

static uint64_t fast_latest_id(const struct probe *probe)
{
    return probe->fast->drain.id_base + probe->fast->channel.shared->serial;
}

static void fast_visit_blocks(const struct probe *probe, block_visitor *visit, void *context)
{
    if (probe->fast->drain.channel)
        drain_visit_blocks(&probe->fast->drain, visit, context);
}

/* The process may turn on syscall user dispatch, or add a seccomp filter, after the attach. The
 * gate takes the failure of its futex call as a time-out, and then finds that we have hung up. */
static bool fast_on_signal(struct probe *probe, const struct thread *thread,
                           const siginfo_t *signal)
{
    struct fast *fast = probe->fast;
    if (dispatch_fail_call(thread_tid(thread), signal, fast->module.code)) {
        struct failure why;
        channel_hang_up(&fast->channel);
        if (probe->state == PROBE_RECORDING && region_refuse_diverted(&why) < 0)
            probe_refuse(probe, &why);
        return true;
    }
    if (probe->state == PROBE_RECORDING)
        stack_ranges_on_signal(&fast->drain.stacks, thread);
    return false;
}

/* Threads that are in the gate or in a slot need not be moved: that memory is never unmapped. */
static bool fast_disarm(struct probe *probe)
{
    struct fast *fast = probe->fast;
    struct failure why;
    if (injection_is_under_way(fast->injection) && inject_end(fast->injection, &why) < 0)
        log_failure(&why);
    channel_hang_up(&fast->channel);
    return true;
}

static void fast_on_thread_exit(struct probe *probe, const struct thread *thread)
{
    struct fast *fast = probe->fast;
    if (probe->state == PROBE_RECORDING) {
        drain_records(&fast->drain, thread_tid(thread));
        stack_ranges_on_exit(&fast->drain.stacks, thread);
    } else if (probe->state != PROBE_PENDING) {
        /* The probe no longer withdraws the stack ranges of threads that exit, so the gate must
         * stop copying stacks. */
        channel_hang_up(&fast->channel);
    }
}

static struct range fast_shared_memory(const struct probe *probe)
{
    const struct region *region = &probe->fast->region;
    uint64_t start = region->start + GATE_SHARED_AT;
    return region->start ? (struct range){start, start + region->shared_size} : (struct range){0};
}

static void fast_create(struct probe *probe)
{
    probe->fast = xzalloc(1, sizeof *probe->fast);
    probe->fast->injection = injection_create();
}

static void fast_destroy(struct probe *probe)
{
    struct fast *fast = probe->fast;
    if (fast->drain.channel)
        log_debug("%" PRIu64 " samples came with a copy of their stack, and %" PRIu64
                  " waited to be unwound; the gate knew the stacks of %" PRIu64,
                  fast->drain.copied, fast->drain.parked, fast->drain.known);
    presence_stop(&fast->presence);
    known_walks_clear(&fast->drain.walks);
    channel_close(&fast->channel);
    VEC_FREE(&fast->slots);
    VEC_FREE(&fast->drain.stacks.known);
    image_close(&fast->image);
    injection_destroy(fast->injection);
    free(fast);
}

static const struct probe_ops OPS = {
    .create = fast_create,
    .destroy = fast_destroy,
    .check_syscalls = region_check_syscalls,
    .check_hook = fast_check_hook,
    .prepare = fast_prepare,
    .place = fast_place,
    .disarm = fast_disarm,
    .poll = fast_poll,
    .forget = fast_forget,
    .latest_id = fast_latest_id,
    .visit_blocks = fast_visit_blocks,
    .on_signal = fast_on_signal,
    .on_thread_exit = fast_on_thread_exit,
    .shared_memory = fast_shared_memory,
};

const struct probe_kind PROBE_FAST = {.name = "fast", .makes_syscalls = true, .ops = &OPS};
