/* The chunks in fastbins and in the threads' caches. They are free, but their headers do not say
 * so: only the lists tell. */
#pragma once

#include "inspect/glibc/arenas.h"
#include "procfs/kernel_pointers.h"

/* In the lowest bit of a chunk's address: mallinfo2() counts such a chunk as in use. */
#define IN_TCACHE 1

struct cached_chunks {
    word_list chunks;  /* in order of address */
    word_list tcaches; /* the blocks that head the threads' lists */
};

void cached_chunks_find(struct subject *subject, const struct arenas *arenas,
                        struct cached_chunks *cached);
void cached_chunks_release(struct cached_chunks *cached);
