#include "growth/named_mappings.h"

#include "base/intern.h"

/* Names that grew by less share one frame. Every library has a few pages of data. */
#define LEAST_NAMED (64 << 10)

struct change {
    int64_t older, untraced; /* the bytes of its new pages */
    bool is_module;          /* the name is that of a program or a library */
};

struct comparison {
    struct intern names;
    VEC(struct change) changes; /* by name */
    int64_t code;
    int64_t given_back, unmapped; /* the bytes of older pages that are gone */
};

static uint64_t file_key(const struct mapping *mapping)
{
    return (mapping->inode ^ (uint64_t)mapping->device << 40) | UINT64_C(1) << 63;
}

static struct map list_modules(const struct maps *maps)
{
    struct map files = MAP_OF(bool);
    VEC_EACH (mapping, &maps->mappings) {
        if (mapping->inode && mapping->executable && !mapping->shared)
            map_insert(&files, file_key(mapping));
    }
    return files;
}

/* The program's bss is the anonymous mapping after its data. A library's may have merged with other
 * mappings, so it gets no name. */
static const char *name_of(const struct maps *maps, const struct mapping *mapping)
{
    const struct mapping *first = maps->mappings.items;
    if (mapping->shared && strcmp(mapping->path, "/dev/zero") == 0)
        return "shared memory";
    if (mapping->path[0])
        return mapping->path;
    bool is_bss = mapping > first && first->inode && mapping[-1].inode == first->inode &&
                  mapping[-1].writable && mapping[-1].range.end == mapping->range.start;
    return is_bss ? first->path : "anonymous";
}

static struct change *change_of(struct comparison *comparison, const char *name)
{
    size_t index = intern_add(&comparison->names, name, strlen(name));
    return index < comparison->changes.count ? &comparison->changes.items[index]
                                             : VEC_PUSH(&comparison->changes, {0});
}

static range_list other_pages(const struct footprint *footprint, const struct moment_regions *taken)
{
    range_list pages = {0};
    range_list_unite(&pages, &footprint->occupied);
    range_list_subtract(&pages, &taken->allocator);
    range_list_subtract(&pages, &taken->stacks);
    return pages;
}

/* Puts the pages that mremap has moved where they are at the end. */
static void follow_moves(range_list *pages, const struct mapping_snapshot *mappings)
{
    range_list sources = {0}, moved = {0};
    VEC_EACH (piece, &mappings->pieces) {
        uint64_t distance = piece->tag.moved_by;
        if (mappings->owners.items[piece->tag.owner].kind != MAPPED_EARLIER)
            continue;
        RANGE_EACH_PART (part, pages,
                         {piece->range.start - distance, piece->range.end - distance}) {
            range_list_add(&sources, part);
            range_list_add(&moved, (struct range){part.start + distance, part.end + distance});
        }
    }
    range_list_sort(&sources);
    range_list_subtract(pages, &sources);
    range_list_unite(pages, &moved);
    VEC_FREE(&sources);
    VEC_FREE(&moved);
}

static int64_t count_in(const range_list *pages, struct range range)
{
    return (int64_t)range_list_overlap(pages, range);
}

/* What was gained outside `older` is untraced. */
static void add_by_name(struct comparison *comparison, const struct maps *maps,
                        const range_list *gained, const range_list *lost, const range_list *older)
{
    struct map modules = list_modules(maps);
    VEC_EACH (mapping, &maps->mappings) {
        int64_t all = count_in(gained, mapping->range), old = 0;
        bool is_module = mapping->inode && map_find(&modules, file_key(mapping));
        if (is_module && !mapping->writable) {
            comparison->code += all - count_in(lost, mapping->range);
            continue;
        }
        comparison->given_back += count_in(lost, mapping->range);
        RANGE_EACH_PART (part, older, mapping->range)
            old += count_in(gained, part);
        struct change *change = change_of(comparison, name_of(maps, mapping));
        change->is_module |= is_module;
        change->older += old;
        change->untraced += all - old;
    }
    map_clear(&modules);
}

static void compare(struct comparison *comparison, const struct evidence *evidence,
                    const struct regions *regions)
{
    const struct footprint *start = evidence->start.footprint, *end = evidence->end.footprint;
    range_list older = maps_ranges(&start->maps), staying = maps_ranges(&end->maps);
    range_list_unite(&older, evidence->older);
    range_list_unite(&older, &regions->moved);
    range_list_subtract(&staying, &regions->new);

    range_list before = other_pages(start, &regions->start),
               after = other_pages(end, &regions->end);
    range_list gained = {0}, lost = {0};
    follow_moves(&before, evidence->mappings);
    range_list_subtract(&after, &regions->new);
    range_list_unite(&gained, &after);
    range_list_subtract(&gained, &before);
    range_list_unite(&lost, &before);
    range_list_subtract(&lost, &after);
    comparison->unmapped = count_in(&lost, (struct range){0, UINT64_MAX}) -
                           (int64_t)range_list_count_common(&lost, &staying);
    range_list_subtract(&lost, &regions->new);
    add_by_name(comparison, &end->maps, &gained, &lost, &older);

    range_list *lists[] = {&older, &staying, &before, &after, &gained, &lost};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FREE(lists[i]);
}

/* Takes the name over. */
static void add_frame(resident_mapping_list *list, enum growth_cause cause, char *name,
                      int64_t bytes)
{
    if (bytes > 0)
        VEC_PUSH(list, {cause, {(double)bytes, 0, (double)bytes}, .name = name});
    else
        free(name);
}

/* Returns their sum. */
static int64_t list_changes(const struct comparison *comparison, enum growth_cause cause,
                            resident_mapping_list *list)
{
    bool is_older = cause == CAUSE_OLDER_MAPPINGS;
    const char *kind = is_older ? "older" : "untraced";
    int64_t sum = 0, small = 0;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct change change = comparison->changes.items[i];
        const char *name = comparison->names.entries.items[i].bytes;
        int64_t bytes = is_older ? change.older : change.untraced;
        sum += bytes;
        if (bytes >= LEAST_NAMED && change.is_module && !is_older)
            add_frame(list, cause, xformat("[data of %s]", name), bytes);
        else if (bytes >= LEAST_NAMED)
            add_frame(list, cause, xformat("[%s mapping %s]", kind, name), bytes);
        else
            small += bytes;
    }
    add_frame(list, cause, xformat("[small %s mappings]", kind), small);
    return sum;
}

static int64_t compare_older_stacks(const struct evidence *evidence, const struct regions *regions)
{
    range_list older = {0};
    range_list_unite(&older, &regions->end.stacks);
    range_list_subtract(&older, &regions->new);
    uint64_t after = range_list_count_common(&evidence->end.footprint->occupied, &older);
    VEC_FREE(&older);
    return (int64_t)after - (int64_t)range_list_count_common(&evidence->start.footprint->occupied,
                                                             &regions->start.stacks);
}

void named_mappings_compare(const struct evidence *evidence, const struct regions *regions,
                            resident_mapping_list *list, struct growth_causes *causes)
{
    int64_t *parts = causes->parts;
    struct comparison comparison = {0};
    compare(&comparison, evidence, regions);
    parts[CAUSE_CODE] += comparison.code;
    parts[CAUSE_OLDER_MAPPINGS] += list_changes(&comparison, CAUSE_OLDER_MAPPINGS, list);
    parts[CAUSE_MAPPINGS] += list_changes(&comparison, CAUSE_MAPPINGS, list);
    causes->replaced_mappings =
        (int64_t)min_u64((uint64_t)comparison.unmapped, (uint64_t)parts[CAUSE_MAPPINGS]);
    parts[CAUSE_MAPPINGS] -= causes->replaced_mappings;
    parts[CAUSE_OLDER_MAPPINGS] -=
        comparison.given_back + comparison.unmapped - causes->replaced_mappings;
    intern_clear(&comparison.names);
    VEC_FREE(&comparison.changes);

    int64_t stacks = compare_older_stacks(evidence, regions);
    parts[CAUSE_THREAD_STACKS] += stacks;
    add_frame(list, CAUSE_THREAD_STACKS,
              xstring(causes->had_run ? "[older thread stacks]" : "[main thread's stack]"), stacks);
}
