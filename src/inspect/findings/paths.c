#include "inspect/findings/paths.h"

#define DEEPEST_PATH 12
/* Past this, a new step hangs from its holder. */
#define MOST_PATHS 50000
#define KINDS_PER_HOLDER 5

uint32_t paths_add_top(struct path_builder *builder, uint32_t parent, const char *name,
                       bool is_leaked)
{
    uint32_t path = (uint32_t)builder->steps.count;
    VEC_PUSH(&builder->steps, {.top = path});
    VEC_PUSH(&builder->findings->paths,
             {parent, heap_findings_name(builder->findings, name), .is_leaked = is_leaked});
    return path;
}

static uint32_t add_step(struct path_builder *builder, uint32_t parent, kind_id kind)
{
    struct heap_findings *findings = builder->findings;
    struct path_step above = builder->steps.items[parent];
    const char *name = kinds_describe(builder->kinds, kind, (struct block_count){0}, findings).name;
    VEC_PUSH(&builder->steps, {above.top, kind, above.depth + 1});
    VEC_PUSH(&findings->paths,
             {parent, name, .is_leaked = findings->paths.items[parent].is_leaked});
    return (uint32_t)builder->steps.count - 1;
}

static uint64_t key_of(uint32_t parent, kind_id kind)
{
    return (uint64_t)(parent + 1) << 16 | kind;
}

static uint32_t find_child(struct path_builder *builder, uint32_t parent, kind_id kind)
{
    uint32_t *known = map_insert(&builder->next, key_of(parent, kind));
    if (!*known)
        *known = add_step(builder, parent, kind) + 1;
    return *known - 1;
}

static uint32_t find_path(struct path_builder *builder, uint32_t parent, kind_id kind)
{
    const uint32_t *known = map_find(&builder->next, key_of(parent, kind));
    if (known)
        return *known - 1;
    const struct path_step *steps = builder->steps.items;
    const struct held_path *paths = builder->findings->paths.items;
    for (uint32_t path = parent; steps[path].depth; path = paths[path].parent) {
        if (steps[path].kind == kind)
            return path;
    }
    if (builder->steps.count >= MOST_PATHS)
        return find_child(builder, steps[parent].top, kind);
    return find_child(builder, steps[parent].depth < DEEPEST_PATH ? parent : paths[parent].parent,
                      kind);
}

uint32_t paths_add_block(struct path_builder *builder, uint32_t parent, kind_id kind, uint64_t size)
{
    if (builder->last_key != key_of(parent, kind)) {
        builder->last_path = find_path(builder, parent, kind);
        builder->last_key = key_of(parent, kind);
    }
    block_count_add(&builder->findings->paths.items[builder->last_path].count,
                    (struct block_count){1, size});
    return builder->last_path;
}

void paths_finish(struct path_builder *builder)
{
    struct heap_findings *findings = builder->findings;
    struct map counts = MAP_OF(struct block_count);
    for (size_t path = 0; path < builder->steps.count; path++) {
        struct path_step step = builder->steps.items[path];
        if (step.depth && step.top < findings->holders.count)
            block_count_add(map_insert(&counts, key_of(step.top, step.kind)),
                            findings->paths.items[path].count);
    }
    MAP_EACH (slot, &counts) {
        uint64_t key = counts.keys[slot];
        struct block_count count = *(struct block_count *)map_value_at(&counts, slot);
        VEC_PUSH(&findings->holders.items[(key >> 16) - 1].kinds,
                 kinds_describe(builder->kinds, (kind_id)key, count, findings));
    }
    VEC_EACH (holder, &findings->holders)
        kind_counts_keep_largest(&holder->kinds, KINDS_PER_HOLDER);
    map_clear(&counts);
    map_clear(&builder->next);
    VEC_FREE(&builder->steps);
}
