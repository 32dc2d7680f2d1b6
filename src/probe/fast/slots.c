#include "probe/fast/slots.h"

#include <errno.h>
#include <string.h>

#include "arch/thunk.h"
#include "procfs/memory.h"
#include "ptrace/poke.h"

#define THUNK_AT 64

_Static_assert(sizeof(struct gate_hook) <= THUNK_AT &&
                   THUNK_AT + THUNK_MAX_BYTES + DETOUR_MAX_BYTES <= GATE_SLOT_SIZE,
               "a slot is too small");

struct slot_contents {
    union {
        struct gate_hook head;
        uint8_t bytes[GATE_SLOT_SIZE];
    };
    struct detour detour;
    struct range steady; /* of the thunk */
};

void slots_read(const struct region *region, pid_t tid, slot_list *slots)
{
    for (size_t area = 0; area < REGION_AREAS && region_slots(region, area); area++) {
        for (size_t i = 0; i < GATE_SLOTS; i++) {
            struct slot slot = {region_slots(region, area) + i * GATE_SLOT_SIZE, .area = area};
            if (memory_read(tid, slot.address, &slot.head, sizeof slot.head) < 0 ||
                slot.head.magic != GATE_MAGIC)
                break;
            VEC_PUSH(slots, slot);
        }
    }
}

static void build_thunk(uint64_t gate, const struct image *image, const struct hook *hook,
                        uint64_t slot, struct thunk *thunk)
{
    const struct call_spec *spec = &hook->spec;
    struct thunk_plan plan = {
        .draws = call_spec_draws(spec),
        .size = spec->size,
        .count = spec->count,
        .always_enters = spec->result == RESULT_STRING || call_spec_is_of_mappings(spec) ||
                         spec->records_every_free,
        .block = spec->block,
        .may_tail_call = spec->tail_calls,
        .landing_pad = hook_landing_pad(hook),
        .hook = slot,
        .enter = gate + image->enter,
        .call_through = gate + image->call_through,
        .random = gate + GATE_LOCAL_AT + offsetof(struct gate_local, random),
        .random_states = GATE_RANDOM_STATES,
        .least_quiet_number = THROTTLE_LEAST_QUIET_NUMBER,
        .quiet_sizes = gate + GATE_SHARED_AT + offsetof(struct gate_shared, throttle.quiet_sizes),
        .filter = gate + GATE_SHARED_AT + offsetof(struct gate_shared, filter),
        .filter_size = GATE_FILTER_SIZE,
        .filter_shift = GATE_FILTER_SHIFT,
    };
    thunk_build(&plan, thunk);
}

static int build(uint64_t gate, const struct image *image, const struct hook *hook, uint64_t slot,
                 struct slot_contents *contents, struct failure *why)
{
    struct thunk thunk;
    struct gate_hook *head = memset(contents, 0, sizeof *contents);
    struct code function;
    int result = hook_displaced_code(hook, CPU_JUMP_SIZE, &function, why);
    if (result < 0)
        return result;
    build_thunk(gate, image, hook, slot, &thunk);
    head->detour = slot + THUNK_AT + thunk.resume;
    contents->steady = (struct range){slot + THUNK_AT + thunk.steady, slot + THUNK_AT + thunk.size};
    if (!thunk_jump(function.address, slot + THUNK_AT + thunk.entry, head->jump))
        return -ERANGE;
    result = detour_build(function, CPU_JUMP_SIZE, contents->steady.end, &contents->detour, why);
    if (result < 0)
        return result;

    head->magic = GATE_MAGIC;
    head->entry = function.address;
    head->spec = hook->spec;
    head->landing_pad_size = (uint8_t)(function.address - hook->code.start);
    head->stand_in = hook->stand_in;
    memcpy(head->original, function.bytes, CPU_JUMP_SIZE);
    memcpy(contents->bytes + THUNK_AT, thunk.bytes, thunk.size);
    memcpy(contents->bytes + THUNK_AT + thunk.size, contents->detour.bytes, contents->detour.size);
    return 0;
}

static void assign_slot(struct hook *hook, const struct slot_contents *contents)
{
    hook->detour = contents->detour;
    hook->thunk = contents->steady;
    hook->breakpoint_size = CPU_JUMP_SIZE;
    memcpy(hook->breakpoint, contents->head.jump, CPU_JUMP_SIZE);
}

/* The magic number is written last, so a partly written slot is never taken for a valid one. */
static int write_slot(const struct tracee *tracee, uint64_t slot,
                      const struct slot_contents *contents, struct failure *why)
{
    const size_t magic = sizeof contents->head.magic;
    int result = tracee_poke(tracee, slot + magic, contents->bytes + magic, GATE_SLOT_SIZE - magic);
    if (result == 0)
        result = tracee_poke(tracee, slot, contents->bytes, magic);
    return result < 0 ? fail(why, -result, "cannot write to the gate: %s", strerror(-result)) : 0;
}

int slots_place(slot_list *slots, const struct region *region, size_t area,
                const struct image *image, const struct tracee *tracee, struct hook *hook,
                struct failure *why)
{
    struct slot_contents contents;
    size_t used = 0;
    uint64_t entry = hook_entry_code(hook).address;
    VEC_EACH (old, slots) {
        uint8_t bytes[GATE_SLOT_SIZE];
        used += old->area == area;
        if (old->area == area && old->head.entry == entry &&
            build(region->start, image, hook, old->address, &contents, why) == 0 &&
            memory_handle_read(tracee_memory(tracee), tracee_stopped_tid(tracee), old->address,
                               bytes, sizeof bytes) == 0 &&
            memcmp(bytes, contents.bytes, sizeof bytes) == 0) {
            assign_slot(hook, &contents);
            return 0;
        }
    }
    uint64_t slot = region_slots(region, area) + used * GATE_SLOT_SIZE;
    int result =
        used < GATE_SLOTS ? build(region->start, image, hook, slot, &contents, why) : -ERANGE;
    if (result == 0)
        result = write_slot(tracee, slot, &contents, why);
    if (result == 0) {
        VEC_PUSH(slots, {slot, area, contents.head});
        assign_slot(hook, &contents);
    }
    return result;
}
