/* Reads the records in the gate's ring, and turns them into heap events. */
#pragma once

#include "probe/fast/channel.h"
#include "probe/fast/known_walks.h"
#include "probe/fast/stack_ranges.h"

struct drain {
    struct probe *probe;
    struct channel *channel;
    struct stack_ranges stacks;
    uint32_t epoch;   /* of this attach; records with another epoch are stale */
    uint64_t id_base; /* is added to a record's serial number to give a block's id */
    uint64_t now;
    uint64_t next_period;           /* of the strata */
    uint64_t last_load;             /* the serial number of the loader's latest report */
    uint64_t released;              /* records */
    uint64_t known, copied, parked; /* samples with a walk, with a copy, and with neither */

    /* A record with a lower serial number may be from a time whose libraries we do not know. */
    uint64_t trusted_from;

    struct known_walks walks;
    uint64_t unloads;      /* of the address space, when the walks were learned */
    uint64_t withdrawn_at; /* the latest serial number when full walks were withdrawn, or 0 */
    uint64_t unknown_frees;

    struct stack_trace unwound; /* borrows the frames of the probe's last unwind */

    /* The thread of the latest record in this drain that needed one. */
    uint64_t thread_pointer;
    const char *thread;
};

/* Processes every finished record in order, and returns how many there were. `tid` is a live thread
 * through which to read the target's memory, or 0. */
size_t drain_records(struct drain *drain, pid_t tid);

/* Removes from the gate's table the blocks whose ids are keys of `ids`. */
void drain_forget(struct drain *drain, const struct map *ids);

/* As probe_visit_blocks(), from the gate's table. */
void drain_visit_blocks(const struct drain *drain, block_visitor *visit, void *context);
