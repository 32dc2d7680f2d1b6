/* Each round fills three heaps of mimalloc. It destroys one, which frees its blocks; deletes one,
 * whose blocks live on; and keeps one. For a line "subproc", it destroys an empty sub-process. */
#include <mimalloc.h>

#include "target.h"

static NOINLINE mi_heap_t *fill(void)
{
    mi_heap_t *heap = mi_heap_new();

    for (size_t i = 0; i < 33; i++) {
        CHECK(mi_heap_malloc(heap, 8));
        CHECK(mi_heap_malloc_aligned(heap, 100, 256));
        CHECK(mi_heap_malloc(heap, 1000 * i));
    }
    CHECK(mi_heap_malloc(heap, 20 << 20));
    return heap;
}

static NOINLINE void destroyed(void)
{
    mi_heap_destroy(fill());
    keep(NULL);
}

static NOINLINE void deleted(void)
{
    mi_heap_delete(fill());
    keep(NULL);
}

static NOINLINE void kept(void)
{
    keep(fill());
}

int main(void)
{
    char line[32];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        kept();
        deleted();
        destroyed();
#if MI_MALLOC_VERSION >= 30400
        if (strcmp(line, "subproc") == 0)
            mi_subproc_destroy(mi_subproc_new());
#endif
    }
    return 0;
}
