/* The fast kind of breakpoint: a jump to the gate, which decides inside the process. */
#include <errno.h>
#include <sys/random.h>

#include "base/hash.h"
#include "base/log.h"
#include "probe/fast/drain.h"
#include "probe/fast/slots.h"
#include "trace/memory.h"

/* Each gate numbers its blocks from 1, and gets a range of ids this large. */
#define IDS_OF_A_GATE (UINT64_C(1) << 44)

struct fast {
    struct image image;
    struct region region;
    struct module module; /* the image at that place */
    struct injection injection;
    slot_list slots;
    struct channel channel;
    struct drain drain;
};

static int arm_gate(struct fast *fast, pid_t tid, struct failure *why)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, 0) < 0)
        return fail_errno(why, "no random numbers");
    struct gate_local local = {.armed = fast->drain.epoch = (uint32_t)random_next(&seed) | 1};
    for (size_t i = 0; i < GATE_RANDOM_SLOTS; i++)
        local.random[i].state = random_next(&seed) | 1;
    int result = memory_write(tid, fast->region.start + GATE_LOCAL_AT, &local, sizeof local);
    return result < 0 ? fail(why, -result, "cannot arm the gate: %s", strerror(-result)) : 0;
}

static int fast_prepare(struct probe *probe, struct failure *why)
{
    struct fast *fast = probe->state;
    int result = fast->image.elf ? 0 : image_open(&fast->image, why);
    if (result < 0)
        return result;
    int fd = region_install(&fast->region, probe, &fast->image, &fast->injection, why);
    result = fd < 0 ? fd : channel_open(&fast->channel, fd, fast->region.shared_size, why);
    if (result < 0)
        return result;

    uint64_t start = fast->region.start;
    pid_t tid = fast->injection.tid;
    fast->module = (struct module){
        .elf = fast->image.elf, .bias = start, .code = {start, start + GATE_SLOTS_AT}};
    probe->loaded.gate = &fast->module;
    slots_read(&fast->region, tid, &fast->slots);
    fast->drain.id_base = probe->setup->last_id;
    probe->setup->last_id += IDS_OF_A_GATE;
    fast->channel.shared->rate = probe->setup->rate;
    return arm_gate(fast, tid, why);
}

static int fast_place(struct probe *probe, struct hook *hook, struct failure *why)
{
    struct fast *fast = probe->state;
    struct region *region = &fast->region;
    pid_t tid = tracee_live_tid(probe->tracee);
    int result = -ERANGE;
    for (size_t area = 0; result == -ERANGE && area < REGION_AREAS && region_slots(region, area);
         area++)
        result = slots_place(&fast->slots, region, area, &fast->image, tid, hook, why);
    if (result != -ERANGE)
        return result;

    int area = region_add_island(region, probe, hook->module->code, &fast->injection, why);
    result = area < 0
                 ? area
                 : slots_place(&fast->slots, region, (size_t)area, &fast->image, tid, hook, why);
    return result == -ERANGE ? fail(why, ENOTSUP, "its first instructions cannot be moved so far")
                             : result;
}

static void fast_poll(struct probe *probe, pid_t tid)
{
    struct fast *fast = probe->state;
    if (fast->channel.shared)
        drain_records(&fast->drain, &fast->channel, probe, tid);
}

/* Threads in the gate or in a slot are left there: that memory stays for good. */
static void fast_disarm(struct probe *probe)
{
    struct fast *fast = probe->state;
    struct failure why;
    if (fast->injection.tracee && inject_end(&fast->injection, &why) < 0)
        log_failure(&why);
    if (probe->heap)
        fast_poll(probe, tracee_live_tid(probe->tracee));
    probe->heap = NULL;
    channel_hang_up(&fast->channel);
}

static void fast_on_thread_exit(struct probe *probe, struct thread *thread)
{
    fast_poll(probe, thread->tid);
}

static void fast_release(struct probe *probe)
{
    struct fast *fast = probe->state;
    channel_close(&fast->channel);
    VEC_FREE(&fast->slots);
    image_close(&fast->image);
}

const struct probe_kind PROBE_FAST = {
    .name = "fast",
    .state_size = sizeof(struct fast),
    .prepare = fast_prepare,
    .place = fast_place,
    .disarm = fast_disarm,
    .poll = fast_poll,
    .on_thread_exit = fast_on_thread_exit,
    .release = fast_release,
};
