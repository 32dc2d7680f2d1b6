/* Tells whether a process's sampled blocks add to what it had at the attach, or took the place of
 * older blocks, whose frees are never seen. */
#pragma once

#include "heap/snapshot.h"
#include "output/run_info.h"
#include "output/site_trend.h"

struct turnover;

/* `untouched` is how many of the live bytes are known not to be resident. */
struct turnover *turnover_create(const struct process_info *process, double untouched);

/* It needs all the process's live blocks. `trend` is that of the block's site, or NULL. */
void turnover_add(struct turnover *turnover, const struct live_block *block,
                  struct site_trend *trend);

/* Adds each block's bytes to the parts of its trend's `live`. Frees the turnover. */
void turnover_finish(struct turnover *turnover);
