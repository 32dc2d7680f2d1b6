/* Rations the burst of samples with which an automatic rate starts. Each program begins at a rate
 * of 1, for a few hundred samples; a build starts so many that those would be most of its cost. So
 * the bursts share a token bucket. While that is empty, a program that has run twice before starts
 * at the rates that suit the smaller of its last two runs. */
#pragma once

#include "base/map.h"
#include "heap/heap.h"

struct bursts {
    uint64_t tokens, refilled;
    struct map programs; /* the rates that suited their last runs */
};

struct bursts bursts_create(void);
void bursts_release(struct bursts *bursts);

/* `program` is any number but 0 that tells it from others. */
struct sampling_rate bursts_first_rate(struct bursts *bursts, uint64_t program, uint64_t now);

/* The program has ended, after allocating this much. */
void bursts_note_run(struct bursts *bursts, uint64_t program, struct heap_totals run, uint64_t now);
