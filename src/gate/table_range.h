/* Removes all the sampled blocks in a range of addresses from the table. */
#pragma once

#include "gate/layout.h"

/* Calls `taken` with the id of each. It may miss a block that is not aligned to 8 bytes. */
void table_take_range(struct gate_shared *shared, struct range range,
                      void (*taken)(const void *context, uint64_t id), const void *context);
