#include "inspect/graph/forest.h"

#define UNCLAIMED UINT32_MAX
#define VISITED (UINT32_MAX - 1)
#define CLAIMED (UINT32_MAX - 2)

/* No container of the C++ or Rust library has its pointers further apart. */
#define CONTAINER_SIZE 80

static uint32_t find_neighbour(uint32_t *neighbours, uint32_t root)
{
    while (neighbours[root] != root)
        root = neighbours[root] = neighbours[neighbours[root]];
    return root;
}

/* A pointer between the blocks of two containers may be a stale one. Within one container, it leads
 * to a block that the container's own struct points to, or to a node that points back. */
static void join_if_one_container(struct forest *forest, const struct graph *graph, block_id from,
                                  block_id to)
{
    uint32_t low = (uint32_t)min_u64(forest->owners[from], forest->owners[to]);
    uint32_t high = (uint32_t)max_u64(forest->owners[from], forest->owners[to]);
    const struct root_pointer *roots = graph->roots.items;
    if (high - low > CONTAINER_SIZE / sizeof(uint64_t) || roots[high].type != ROOT_GLOBAL ||
        roots[high].source - roots[low].source > CONTAINER_SIZE)
        return;
    low = find_neighbour(forest->neighbours, low);
    high = find_neighbour(forest->neighbours, high);
    if (low != high && (forest->parents[to] == NO_BLOCK || graph_points_to(graph, to, from)))
        forest->neighbours[low < high ? high : low] = low < high ? low : high;
}

static void claim(struct forest *forest, block_id block, block_id parent, uint32_t owner)
{
    forest->parents[block] = parent;
    forest->owners[block] = owner;
    forest->order[forest->length++] = block;
}

static ALWAYS_INLINE void prefetch_targets(const struct forest *forest, const struct graph *graph,
                                           block_id block)
{
    uint32_t first = graph->first_edge[block];
    __builtin_prefetch(&forest->owners[block]);
    for (uint32_t edge = first; edge < graph->first_edge[block + 1] && edge < first + 8; edge++) {
        __builtin_prefetch(&forest->owners[graph->edges.items[edge] & ~WEAK_EDGE]);
        __builtin_prefetch(&forest->parents[graph->edges.items[edge] & ~WEAK_EDGE]);
    }
}

static void spread_held(struct forest *forest, const struct graph *graph, size_t next)
{
    for (; next < forest->length; next++) {
        block_id block = forest->order[next];
        graph_prefetch(graph, forest->order, next, forest->length);
        if (next + PREFETCH_DISTANCE < forest->length)
            prefetch_targets(forest, graph, forest->order[next + PREFETCH_DISTANCE]);
        GRAPH_EACH_TARGET (target, graph, block) {
            uint32_t owner = forest->owners[block];
            if (forest->owners[target] == UNCLAIMED)
                claim(forest, target, block, owner);
            else if (forest->owners[target] != owner)
                join_if_one_container(forest, graph, block, target);
        }
    }
}

/* The roots of one type spread at once, so a block goes to the nearest of them. */
static void grow_held(struct forest *forest, const struct graph *graph)
{
    const struct root_pointer *roots = graph->roots.items;
    for (uint32_t root = 0; root < graph->roots.count; root++)
        forest->neighbours[root] = root;
    for (uint32_t root = 0; root < graph->roots.count;) {
        size_t first = forest->length;
        for (uint8_t type = roots[root].type; root < graph->roots.count && roots[root].type == type;
             root++) {
            if (forest->owners[roots[root].block] == UNCLAIMED)
                claim(forest, roots[root].block, NO_BLOCK, root);
        }
        spread_held(forest, graph, first);
    }
    for (uint32_t root = 0; root < graph->roots.count; root++)
        forest->neighbours[root] = find_neighbour(forest->neighbours, root);
    forest->held = forest->length;
}

static void spread_container(struct forest *forest, const struct graph *graph, block_id head,
                             uint32_t from, uint32_t to)
{
    size_t next = forest->length;
    claim(forest, head, NO_BLOCK, to);
    for (; next < forest->length; next++) {
        GRAPH_EACH_TARGET (target, graph, forest->order[next]) {
            if (forest->owners[target] == from)
                claim(forest, target, forest->order[next], to);
        }
    }
}

/* Any block of a cycle could be its head. The one of the rarest kind is tried first: that is the
 * container's own struct rather than one of its nodes. */
static void find_possible_heads(struct forest *forest, const struct graph *graph,
                                const struct census *census, size_t unreached)
{
    for (uint64_t rarity = 1; forest->length - forest->held < unreached; rarity *= 16) {
        for (block_id block = 0; block < graph_size(graph); block++) {
            if (forest->owners[block] == UNCLAIMED &&
                census->by_kind.items[graph->kinds[block]].blocks <= rarity)
                spread_container(forest, graph, block, UNCLAIMED, VISITED);
        }
    }
}

/* No possible head reaches a later one. So in reverse order, each that is still unclaimed is
 * reached by nothing else. */
static void grow_containers(struct forest *forest, const struct graph *graph)
{
    VEC(block_id) heads = {0};
    for (size_t i = forest->held; i < forest->length; i++) {
        if (forest->parents[forest->order[i]] == NO_BLOCK)
            VEC_PUSH(&heads, forest->order[i]);
    }
    forest->length = forest->held;
    while (heads.count) {
        block_id head = heads.items[--heads.count];
        if (forest->owners[head] == VISITED)
            spread_container(forest, graph, head, VISITED, CLAIMED);
    }
    VEC_FREE(&heads);
}

void forest_grow(struct forest *forest, const struct graph *graph, const struct census *census,
                 const uint8_t *states)
{
    size_t count = graph_size(graph);
    *forest = (struct forest){
        .order = graph_new_array(graph, sizeof *forest->order),
        .parents = graph_new_array(graph, sizeof *forest->parents),
        .owners = graph_new_array(graph, sizeof *forest->owners),
        .neighbours = xreallocarray(NULL, graph->roots.count + 1, sizeof *forest->neighbours),
    };
    memset(forest->owners, 0xff, count * sizeof *forest->owners);
    grow_held(forest, graph);

    size_t unreached = count - forest->held;
    for (block_id block = 0; states && block < count; block++) {
        if (states[block] == BLOCK_ACQUITTED) {
            forest->owners[block] = CLAIMED;
            unreached--;
        }
    }
    find_possible_heads(forest, graph, census, unreached);
    grow_containers(forest, graph);
}

void forest_release(struct forest *forest)
{
    free(forest->order);
    free(forest->parents);
    free(forest->owners);
    free(forest->neighbours);
}
