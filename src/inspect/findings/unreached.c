#include "inspect/findings/unreached.h"

#define KINDS_PER_GROUP 5

enum {
    BLOCK_DOUBTFUL = BLOCK_LEAKED + 1,
};

struct reporter {
    const struct graph *graph;
    struct forest *forest;
    const uint8_t *states;
    struct path_builder *paths;
    struct sample_join *samples;
    uint32_t tops[2];   /* the paths that containers hang from, by whether they are doubtful */
    struct map groups;  /* by group_key(): the index of a group, plus one */
    struct map members; /* by the index of a group, plus one, and a kind: a struct block_count */
};

static void add_doubtful(uint8_t *states, block_id block, block_id *queue, size_t *length)
{
    if (states[block] == BLOCK_LEAKED) {
        states[block] = BLOCK_DOUBTFUL;
        queue[(*length)++] = block;
    }
}

static void add_targets(const struct graph *graph, block_id block, uint8_t *states, block_id *queue,
                        size_t *length)
{
    for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1]; edge++)
        add_doubtful(states, graph->edges.items[edge] & ~WEAK_EDGE, queue, length);
}

static void mark_doubtful(const struct graph *graph, const struct forest *forest, uint8_t *states)
{
    block_id *queue = xreallocarray(NULL, forest->length - forest->held + 1, sizeof *queue);
    size_t length = 0;
    VEC_EACH (root, &graph->weak_roots)
        add_doubtful(states, root->block, queue, &length);
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (states[block] < BLOCK_LEAKED)
            add_targets(graph, block, states, queue, &length);
    }
    for (size_t next = 0; next < length; next++)
        add_targets(graph, queue[next], states, queue, &length);
    free(queue);
}

static uint32_t find_group(struct reporter *reporter, kind_id kind, bool is_doubtful)
{
    struct heap_findings *findings = reporter->paths->findings;
    uint32_t *number = map_insert(&reporter->groups, ((uint64_t)kind << 1 | is_doubtful) + 1);
    if (!*number) {
        VEC_PUSH(&findings->leaks.groups,
                 {kinds_describe(reporter->paths->kinds, kind, (struct block_count){0}, findings),
                  .is_doubtful = is_doubtful});
        *number = (uint32_t)findings->leaks.groups.count;
    }
    return *number;
}

static void add_leak(struct reporter *reporter, const block_id *members, size_t length,
                     bool is_doubtful)
{
    struct leak_findings *leaks = &reporter->paths->findings->leaks;
    const kind_id *kinds = reporter->graph->kinds;
    uint32_t number = find_group(reporter, kinds[members[0]], is_doubtful);
    struct leak_group *group = &leaks->groups.items[number - 1];
    struct block_count all = {0};
    for (size_t i = 0; i < length; i++) {
        struct block_count block = {1, sample_join_size(reporter->samples, members[i])};
        block_count_add(&all, block);
        block_count_add(
            i ? map_insert(&reporter->members, (uint64_t)number << 16 | kinds[members[i]])
              : &group->heads.count,
            block);
    }
    block_count_add(&group->count, all);
    block_count_add(&leaks->leaked, all);
    if (is_doubtful)
        block_count_add(&leaks->doubtful, all);
    sample_join_add_leak(reporter->samples, members, all);
}

static uint32_t find_top(struct reporter *reporter, bool is_doubtful)
{
    bool is_leaked = reporter->states != NULL;
    if (reporter->tops[0] == NO_PATH)
        reporter->tops[0] = paths_add_top(reporter->paths, NO_PATH, UNREACHABLE_NAME, is_leaked);
    if (reporter->tops[is_doubtful] == NO_PATH)
        reporter->tops[1] =
            paths_add_top(reporter->paths, reporter->tops[0], DOUBTFUL_NAME, is_leaked);
    return reporter->tops[is_doubtful];
}

/* Each block's parent is replaced by its path. Returns where the next container starts. */
static size_t add_container(struct reporter *reporter, size_t first)
{
    struct forest *forest = reporter->forest;
    bool is_doubtful = reporter->states && reporter->states[forest->order[first]] == BLOCK_DOUBTFUL;
    size_t after = first;
    do {
        block_id block = forest->order[after];
        uint64_t size = block_size(&reporter->graph->blocks, block);
        uint32_t above = after == first ? find_top(reporter, is_doubtful)
                                        : forest->parents[forest->parents[block]];
        forest->parents[block] =
            paths_add_block(reporter->paths, above, reporter->graph->kinds[block], size);
        block_count_add(&reporter->paths->findings->unreached, (struct block_count){1, size});
    } while (++after < forest->length && forest->parents[forest->order[after]] != NO_BLOCK);
    if (reporter->states)
        add_leak(reporter, forest->order + first, after - first, is_doubtful);
    return after;
}

static void add_acquitted(const struct reporter *reporter)
{
    const struct graph *graph = reporter->graph;
    uint32_t top = NO_PATH;
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (reporter->states[block] != BLOCK_ACQUITTED)
            continue;
        uint64_t size = block_size(&graph->blocks, block);
        if (top == NO_PATH)
            top = paths_add_top(reporter->paths, NO_PATH, UNKNOWN_HOLDER_NAME, false);
        paths_add_block(reporter->paths, top, graph->kinds[block], size);
        block_count_add(&reporter->paths->findings->unreached, (struct block_count){1, size});
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct leak_group *a = left, *b = right;
    int order = compare_u64(b->count.bytes, a->count.bytes);
    return order ? order : strcmp(a->heads.name, b->heads.name);
}

static void finish_groups(const struct reporter *reporter)
{
    struct heap_findings *findings = reporter->paths->findings;
    __auto_type groups = &findings->leaks.groups;
    MAP_EACH (slot, &reporter->members) {
        uint64_t key = reporter->members.keys[slot];
        struct block_count count = *(struct block_count *)map_value_at(&reporter->members, slot);
        VEC_PUSH(&groups->items[(key >> 16) - 1].members,
                 kinds_describe(reporter->paths->kinds, (kind_id)key, count, findings));
    }
    VEC_EACH (group, groups)
        kind_counts_keep_largest(&group->members, KINDS_PER_GROUP);
    if (groups->count)
        qsort(groups->items, groups->count, sizeof *groups->items, compare_groups);
}

void unreached_report(const struct graph *graph, struct forest *forest, uint8_t *states,
                      struct path_builder *paths, struct sample_join *samples)
{
    struct reporter reporter = {graph,
                                forest,
                                states,
                                paths,
                                samples,
                                {NO_PATH, NO_PATH},
                                MAP_OF(uint32_t),
                                MAP_OF(struct block_count)};
    if (states && forest->held < forest->length)
        mark_doubtful(graph, forest, states);
    for (size_t next = forest->held; next < forest->length;)
        next = add_container(&reporter, next);
    if (states)
        add_acquitted(&reporter);
    finish_groups(&reporter);
    map_clear(&reporter.groups);
    map_clear(&reporter.members);
}
