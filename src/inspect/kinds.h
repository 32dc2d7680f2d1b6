/* Tells what kind of thing a block is, from its first bytes. A kind's name is made of its size or
 * comes from a module's file, and never from the block. */
#pragma once

#include "inspect/address_filter.h"
#include "inspect/module_images.h"
#include "output/heap_findings.h"

/* How much of a block's start kinds_classify() looks at. */
#define KIND_HEAD_BYTES 512

typedef uint16_t kind_id;

#define TEXT_KIND 1 /* 0 means "not known yet" in the caches */

struct kinds {
    struct module_images *images;
    struct reader *reader;
    struct intern names; /* by kind_id; the first byte of each is its enum kind_class */
    struct map by_vtable, by_size;
    kind_id by_small_size[1024 / sizeof(uint64_t)];
    struct address_filter modules;
};

void kinds_init(struct kinds *kinds, struct module_images *images, struct reader *reader);
void kinds_release(struct kinds *kinds);

/* `head` has the block's words, up to KIND_HEAD_BYTES of them. */
kind_id kinds_classify(struct kinds *kinds, const struct address_filter *filter,
                       const uint64_t *head, uint64_t size);

/* For a block that was not read. */
kind_id kinds_by_size(struct kinds *kinds, uint64_t size);

/* How many bytes at the start are printable. */
size_t kinds_text_length(const uint64_t *words, size_t size);

/* Whether a block with this first word may start with a string. An address can be all printable. */
bool kinds_may_start_text(const struct kinds *kinds, const struct address_filter *filter,
                          uint64_t word);

/* The module that the word points into, or NULL. The filter alone is too coarse: a heap may start
 * close to its program. */
static inline struct module_image *kinds_module_at(const struct kinds *kinds, uint64_t word)
{
    if (!address_filter_is_pointer(&kinds->modules, word))
        return NULL;
    return module_images_find(kinds->images, word);
}

static inline bool kinds_is_object(const struct kinds *kinds, kind_id kind)
{
    return *(const char *)kinds->names.entries.items[kind].bytes == '0' + KIND_OBJECT;
}

static inline size_t kinds_count(const struct kinds *kinds)
{
    return kinds->names.entries.count;
}

/* The kind, as findings name it. */
struct kind_count kinds_describe(const struct kinds *kinds, kind_id kind, struct block_count count,
                                 struct heap_findings *findings);
