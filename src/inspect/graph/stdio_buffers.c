#include "inspect/graph/stdio_buffers.h"

#include "inspect/word_search.h"

/* Of glibc's FILE: the upper half of its flags, and the index of the word _IO_buf_base. exit()
 * moves that to _freeres_buf, and marks the stream as having the user's buffer. */
#define IO_MAGIC 0xfbad
#define IO_USER_BUF 1
#define BUFFER_WORD 7
#define OLD_BUFFER_WORD 22

void stdio_buffers_try_stream(struct graph *graph, const uint64_t *words)
{
    uint32_t flags = (uint32_t)words[0];
    if (flags >> 16 != IO_MAGIC)
        return;
    uint64_t buffer = words[flags & IO_USER_BUF ? OLD_BUFFER_WORD : BUFFER_WORD];
    block_id block = block_list_find(&graph->blocks, buffer & ADDRESS_MASK);
    if (block != NO_BLOCK && block_address(&graph->blocks, block) == buffer &&
        graph_take_memory(graph, sizeof block))
        VEC_PUSH(&graph->stdio_buffers, block);
}

static bool try_global(void *graph, uint64_t address, const uint64_t *words)
{
    (void)address;
    stdio_buffers_try_stream(graph, words);
    return true;
}

void stdio_buffers_weaken(struct graph *graph, struct reader *reader, const range_list *module_data)
{
    word_search(reader, module_data, try_global, graph);
    VEC_EACH (block, &graph->stdio_buffers)
        graph_weaken_block(graph, *block);
}
