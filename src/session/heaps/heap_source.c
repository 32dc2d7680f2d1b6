#include "session/heaps/heap_source.h"

#include <errno.h>

#include "target/process_reader.h"

struct heap_source *heap_source_open(pid_t pid, pid_t tid)
{
    struct heap_source *source = xzalloc(1, sizeof *source);
    int result = process_reader_open(pid, tid, &source->reader);
    if (result == -EACCES || result == -EPERM)
        source->refusal = "it is another user's, or became non-dumpable, so reading its heap takes "
                          "both CAP_SYS_PTRACE and CAP_DAC_OVERRIDE";
    else if (result < 0)
        source->refusal = result == -ESRCH ? "it ended before its heap could be read"
                                           : "its memory could not be opened";
    return source;
}

struct collection {
    sampled_block_list *samples;
    const struct heap *heap;
};

static void add_sample(void *context, uint64_t address, uint64_t id)
{
    struct collection *collection = context;
    struct live_sample sample;
    if (heap_find_live(collection->heap, id, &sample))
        VEC_PUSH(collection->samples, {address, sample.size, sample.objects, sample.row});
}

void heap_source_add_samples(struct heap_source *source, const struct probe *probe,
                             const struct heap *heap)
{
    source->space = address_space_fork(probe_address_space(probe));
    if (heap_live_samples(heap))
        probe_visit_blocks(probe, add_sample, &(struct collection){&source->samples, heap});
}

void heap_source_destroy(struct heap_source *source)
{
    if (!source)
        return;
    reader_destroy(source->reader);
    if (source->space)
        address_space_destroy(source->space);
    VEC_FREE(&source->samples);
    free(source);
}
