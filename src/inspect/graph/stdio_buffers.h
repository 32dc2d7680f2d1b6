/* Finds the buffers of stdio's streams. The first printf() takes one from malloc and fills a few of
 * its bytes, and the rest keeps the pointers of whatever the program has just freed. */
#pragma once

#include "inspect/graph/graph.h"

#define STREAM_BYTES 184

/* `words` are the first STREAM_BYTES of what may be a FILE. If it is, this notes its buffer in the
 * graph. */
void stdio_buffers_try_stream(struct graph *graph, const uint64_t *words);

/* Adds the buffers of the streams that are global variables, and weakens the edges of them all. */
void stdio_buffers_weaken(struct graph *graph, struct reader *reader,
                          const range_list *module_data);
