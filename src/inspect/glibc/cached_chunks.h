/* The chunks in fastbins and in the threads' caches. They are free, but their headers do not say
 * so: only the lists tell. */
#pragma once

#include "base/map.h"
#include "inspect/glibc/arenas.h"
#include "inspect/glibc/chunk.h"
#include "procfs/kernel_pointers.h"

struct cached_page {
    struct chunk_bits in_fastbin;
    struct chunk_bits in_tcache; /* mallinfo2() counts these as in use */
};

struct cached_chunks {
    struct map pages;  /* a struct cached_page, by chunk_page_key() */
    word_list tcaches; /* the blocks that head the threads' lists */
    uint64_t lost;     /* bytes that broken lists lead to, at the least */
};

void cached_chunks_find(struct subject *subject, const struct arenas *arenas,
                        struct cached_chunks *cached);
void cached_chunks_release(struct cached_chunks *cached);
