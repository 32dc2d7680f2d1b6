/* One hooked call in the gate, and the making of its record. */
#pragma once

#include "gate/copy.h"
#include "gate/ring.h"
#include "gate_cpu.h"

/* gate.ld.in defines these symbols. Hidden visibility makes the compiler address them relative to
 * the pc, so the gate needs no GOT. */
#pragma GCC visibility push(hidden)
extern const char gate_start[];
extern struct gate_local gate_local;
extern struct gate_shared gate_shared;
#pragma GCC visibility pop

/* The state of one hooked call, in gate_enter's stack frame. gate_enter (enter.S) fills in the
 * fields before `next_pc`, and gate_before() the rest. */
struct gate_call {
    /* The saved registers: they hold the arguments, and after the call its result. The pc and sp
     * are the caller's. */
    struct frame_registers registers;
    const struct gate_hook *hook;
    uint64_t random;  /* 64 uniformly random bits */
    uint64_t next_pc; /* where gate_enter goes next: normally the detour */

    uint64_t rate, draw; /* see throttle_draw() */
    union {
        struct {
            uint64_t size, out;
            uint64_t old_address, old_id; /* of the block that is being resized */
        };
        struct {
            uint64_t first, second, third; /* of mmap and its kin: as in struct mapping_record */
            uint64_t began;
        };
    };
    uint32_t fourth;
    uint32_t epoch;
    bool sampled; /* with RESULT_STRING, true until the size is known */
};

#define AFTER_REGISTERS(field) (offsetof(struct gate_call, field) - sizeof(struct frame_registers))
_Static_assert(AFTER_REGISTERS(hook) == GATE_CALL_HOOK &&
                   AFTER_REGISTERS(random) == GATE_CALL_RANDOM &&
                   AFTER_REGISTERS(next_pc) == GATE_CALL_NEXT_PC &&
                   sizeof(struct gate_call) == sizeof(struct frame_registers) + GATE_CALL_REST,
               "offsets.h is wrong");

static inline uint64_t argument(const struct gate_call *call, unsigned number)
{
    return number ? gate_argument(&call->registers, number) : 0;
}

static inline struct gate_record *claim(const struct gate_call *call, enum record_kind kind)
{
    struct gate_record *record = ring_claim(&gate_shared);
    if (record) {
        record->epoch = call->epoch;
        record->kind = kind;
        record->freed = 0;
        record->walk = 0;
        record->has_stack = false;
    }
    return record;
}

static inline struct record_details *details_of(const struct gate_record *record)
{
    return &gate_shared.details[record - gate_shared.records];
}

/* Returns false if the stack could not be copied. */
static __attribute__((noinline, unused)) bool write_details(const struct gate_call *call,
                                                            struct record_details *details,
                                                            enum walk_kind kind,
                                                            struct extent extent)
{
    uint64_t sp = call->registers.value[CPU_FRAME_SP];
    for (size_t i = 0; i < CPU_FRAME_REGISTERS; i++)
        details->registers.value[i] = call->registers.value[i];
    details->copy_size = 0;
    return kind == WALK_WHOLE ? copy_stack(&gate_shared, details, sp, extent)
                              : copy_inner_frames(&gate_shared, details, sp, extent);
}

/* Publishes a record with the caller's stack: as a known walk, or else as a copy. Without either,
 * the thread parks. */
static inline void publish_with_stack(const struct gate_call *call, struct gate_record *record,
                                      enum walk_kind kind)
{
    uint64_t sp = call->registers.value[CPU_FRAME_SP];
    struct extent extent = extent_of_stack(&gate_shared, sp);
    uint32_t walk =
        walks_match(&gate_shared.walks, kind, &call->registers, (const uint8_t *)sp, extent.size);
    record->has_stack = true;
    record->walk = walk;
    ring_publish(&gate_shared, record,
                 !walk && !write_details(call, details_of(record), kind, extent));
}
