/* Lists the finished records of the gate's ring. */
#pragma once

#include "probe/fast/channel.h"

struct pending_record {
    uint64_t serial;
    uint32_t index, state;
};

struct backlog {
    size_t count;
    uint64_t oldest_unfinished; /* no record that is still being written has a lower serial */
    struct pending_record records[GATE_MOST_RECORDS];
};

/* Lists them in order of serial number, up to the last number issued before the scan. A free gets
 * its number only after the record of its allocation is finished, so a free is never listed without
 * that record, unless an earlier drain took it. */
void backlog_list(const struct channel *channel, struct backlog *backlog);
