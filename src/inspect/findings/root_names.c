#include "inspect/findings/root_names.h"

#include <inttypes.h>

#include "inspect/graph/roots.h"

#define MOST_HOLDERS 1000
#define OTHER_HOLDERS_NAME "[other roots]"

/* Reading a debug file can take seconds. It is worth that for a module, and its DWARF for a
 * variable, that holds one part in so many of the heap. A library must also hold so many bytes. */
#define NOTABLE_SHARE 200
#define NOTABLE_BYTES (UINT64_C(64) << 10)

/* With no symbols, so many pointers to one kind of block, with gaps up to this, are an array. */
#define SHORTEST_ARRAY 8
#define LARGEST_ARRAY_GAP 1024

struct namer {
    const struct graph *graph;
    const struct forest *forest;
    struct module_images *images;
    struct heap_findings *findings;
    struct block_count *held; /* by root */
    uint64_t notable_bytes;
    uint32_t *holders;  /* by root */
    struct map by_name; /* the index of a holder plus one, by the address of its name */
};

static const struct root_pointer *root_at(const struct namer *namer, uint32_t root)
{
    return &namer->graph->roots.items[root];
}

/* Takes `name` over. */
static uint32_t find_holder(struct namer *namer, char *name, enum root_type type)
{
    const char *kept = heap_findings_name(namer->findings, name);
    uint32_t *number = map_insert(&namer->by_name, (uintptr_t)kept);
    free(name);
    if (!*number) {
        VEC_PUSH(&namer->findings->holders, {kept, .type = type});
        *number = (uint32_t)namer->findings->holders.count;
    }
    return *number - 1;
}

static void assign(struct namer *namer, uint32_t first, uint32_t after, uint32_t holder)
{
    for (uint32_t root = first; root < after; root++) {
        namer->holders[root] = holder;
        block_count_add(&namer->findings->holders.items[holder].count, namer->held[root]);
    }
}

/* The roots from `first` on that are of its type and lie in the range. Adds up their bytes. */
static uint32_t take_roots_in(const struct namer *namer, uint32_t first, struct range range,
                              uint64_t *bytes)
{
    uint32_t after = first;
    *bytes = 0;
    do
        *bytes += namer->held[after++].bytes;
    while (after < namer->graph->roots.count &&
           root_at(namer, after)->type == root_at(namer, first)->type &&
           range_has(range, root_at(namer, after)->source));
    return after;
}

static uint32_t name_variable(struct namer *namer, const struct module_image *image, uint32_t first,
                              struct range extent)
{
    uint64_t bias = image->module->bias, bytes;
    uint32_t after =
        take_roots_in(namer, first, (struct range){extent.start + bias, extent.end + bias}, &bytes);
    char *name = variables_name(image->variables, root_at(namer, first)->source - bias);
    for (uint32_t root = first; root < after; root++) {
        char *member = bytes >= namer->notable_bytes && namer->held[root].blocks
                           ? variables_member(image->variables, root_at(namer, root)->source - bias)
                           : NULL;
        assign(namer, root, root + 1,
               find_holder(namer, xformat("%s%s", name ? name : "?", member ? member : ""),
                           ROOT_GLOBAL));
        free(member);
    }
    free(name);
    return after;
}

static bool continues_array(const struct namer *namer, const struct module_image *image,
                            uint32_t root)
{
    const struct root_pointer *pointer = root_at(namer, root);
    const kind_id *kinds = namer->graph->kinds;
    struct range extent;
    return root < namer->graph->roots.count && pointer->type == ROOT_GLOBAL &&
           pointer->source - pointer[-1].source <= LARGEST_ARRAY_GAP &&
           kinds[pointer->block] == kinds[pointer[-1].block] &&
           range_has(image->range, pointer->source) &&
           !variables_find(image->variables, pointer->source - image->module->bias, &extent);
}

static uint32_t find_nameless_holder(struct namer *namer, const struct module *module,
                                     uint32_t root)
{
    char *name = xformat("%s+0x%" PRIx64, basename(module->path),
                         root_at(namer, root)->source - module->bias);
    uint32_t holder = find_holder(namer, name, ROOT_GLOBAL);
    const char *build_id = module->elf ? elf_file_build_id(module->elf) : "";
    if (build_id[0])
        namer->findings->holders.items[holder].build_id =
            heap_findings_name(namer->findings, build_id);
    return holder;
}

static uint32_t name_by_offset(struct namer *namer, const struct module_image *image,
                               uint32_t first)
{
    uint32_t after = first + 1, neighbour = namer->forest->neighbours[first];
    while (continues_array(namer, image, after))
        after++;
    if (after - first < SHORTEST_ARRAY)
        after = first + 1;
    struct range extent;
    uint64_t source = root_at(namer, neighbour)->source, bias = image->module->bias;
    bool joins = neighbour != first && range_has(image->range, source) &&
                 !variables_find(image->variables, source - bias, &extent);
    assign(namer, first, after,
           joins ? namer->holders[neighbour] : find_nameless_holder(namer, image->module, first));
    return after;
}

static uint32_t name_globals(struct namer *namer, struct module_image *image, uint32_t first)
{
    uint64_t bytes;
    uint32_t after = take_roots_in(namer, first, image->range, &bytes);
    bool is_notable =
        bytes >= namer->notable_bytes && (image->module->is_main || bytes >= NOTABLE_BYTES);
    module_images_variables(namer->images, image, is_notable ? USE_DEBUGINFOD : USE_SYMBOL_TABLES);
    for (uint32_t root = first; root < after;) {
        struct range extent;
        root = variables_find(image->variables, root_at(namer, root)->source - image->module->bias,
                              &extent)
                   ? name_variable(namer, image, root, extent)
                   : name_by_offset(namer, image, root);
    }
    return after;
}

static char *name_of_mapping(const struct mapping *mapping)
{
    if (mapping && mapping->shared && strcmp(mapping->path, "/dev/zero") == 0)
        return xstring("[shared memory]");
    if (!mapping || !mapping->path[0] || strcmp(mapping->path, "[heap]") == 0)
        return xstring("[anonymous memory]");
    return xformat("[mapping of %s]", basename(mapping->path));
}

static char *name_of_other(const struct root_pointer *root, const struct mapping *mapping,
                           enum heap_allocator allocator)
{
    const char *part = root->type == ROOT_STACK ? "stack" : "TLS";
    switch (root->type) {
    case ROOT_STACK:
    case ROOT_TLS:
        return root->source == UNKNOWN_THREAD
                   ? xformat("[%s of a thread]", part)
                   : xformat("[%s of thread %" PRIu64 "]", part, root->source);
    case ROOT_KERNEL:
        return xstring("[epoll or timer data]");
    case ROOT_ALLOCATOR:
        return xstring(allocator == HEAP_JEMALLOC ? "[jemalloc]" : "[malloc]");
    default:
        return name_of_mapping(mapping);
    }
}

static uint32_t name_others(struct namer *namer, uint32_t first, const struct maps *maps,
                            enum heap_allocator allocator)
{
    const struct root_pointer *root = root_at(namer, first);
    const struct mapping *mapping =
        root->type == ROOT_MAPPING ? maps_find(maps, root->source) : NULL;
    uint64_t bytes;
    uint32_t after = take_roots_in(
        namer, first, mapping ? mapping->range : (struct range){root->source, root->source + 1},
        &bytes);
    assign(namer, first, after,
           find_holder(namer, name_of_other(root, mapping, allocator), root->type));
    return after;
}

/* Sorts the holders, drops the empty ones, merges the smallest, and renumbers the roots. */
static void keep_largest(struct namer *namer)
{
    __auto_type holders = &namer->findings->holders;
    if (!holders->count)
        return;
    uint32_t *renumbered = xzalloc(holders->count, sizeof *renumbered), kept = 0;
    qsort(holders->items, holders->count, sizeof *holders->items, holder_compare);
    VEC_EACH (holder, holders) {
        uint32_t number = *(uint32_t *)map_find(&namer->by_name, (uintptr_t)holder->name);
        if (!holder->count.blocks)
            break;
        if (kept == MOST_HOLDERS) {
            holders->items[kept - 1].name = heap_findings_name(namer->findings, OTHER_HOLDERS_NAME);
            block_count_add(&holders->items[kept - 1].count, holder->count);
        }
        kept += kept < MOST_HOLDERS;
        renumbered[number - 1] = kept - 1;
    }
    holders->count = kept;
    for (size_t root = 0; root < namer->graph->roots.count; root++)
        namer->holders[root] = renumbered[namer->holders[root]];
    free(renumbered);
}

uint32_t *root_names_assign(const struct graph *graph, const struct forest *forest,
                            struct module_images *images, const struct maps *maps,
                            enum heap_allocator allocator, struct heap_findings *findings)
{
    size_t count = graph->roots.count;
    struct namer namer = {graph,
                          forest,
                          images,
                          findings,
                          .held = xzalloc(count + 1, sizeof *namer.held),
                          .notable_bytes = findings->total.bytes / NOTABLE_SHARE,
                          .holders = xzalloc(count + 1, sizeof *namer.holders),
                          .by_name = MAP_OF(uint32_t)};
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (forest->owners[block] < count)
            block_count_add(&namer.held[forest->owners[block]],
                            (struct block_count){1, block_size(&graph->blocks, block)});
    }
    for (uint32_t root = 0; root < count;) {
        const struct root_pointer *pointer = root_at(&namer, root);
        struct module_image *image =
            pointer->type == ROOT_GLOBAL ? module_images_find(images, pointer->source) : NULL;
        root =
            image ? name_globals(&namer, image, root) : name_others(&namer, root, maps, allocator);
    }
    keep_largest(&namer);
    free(namer.held);
    map_clear(&namer.by_name);
    return namer.holders;
}
