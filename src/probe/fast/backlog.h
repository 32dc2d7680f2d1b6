/* Lists the finished records of the gate's ring. */
#pragma once

#include "probe/fast/channel.h"

struct backlog {
    size_t count;
    bool has_abandoned;         /* the thread of some record gave up waiting */
    uint64_t oldest_unfinished; /* no record that is still being written has a lower serial */
    uint16_t indexes[GATE_MOST_RECORDS]; /* in the ring */
};

/* Lists them in order of serial number, up to the last number issued before the scan. A free gets
 * its number only after the record of its allocation is finished, so a free is never listed without
 * that record, unless an earlier drain took it. */
void backlog_list(const struct channel *channel, struct backlog *backlog);
