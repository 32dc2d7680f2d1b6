#include "report/saved/late_holders.h"

#include "base/log.h"
#include "base/number.h"
#include "report/locations.h"
#include "symbols/absent_module.h"
#include "symbols/variables.h"

/* ---- Merging */

static int by_kind_bytes(const void *left, const void *right)
{
    const struct kind_count *a = left, *b = right;
    return compare_u64(b->count.bytes, a->count.bytes);
}

static void merge_holder(struct holder *sum, struct holder *part)
{
    block_count_add(&sum->count, part->count);
    VEC_EACH (kind, &part->kinds) {
        struct kind_count *same = NULL;
        VEC_EACH (known, &sum->kinds)
            same = known->name == kind->name ? known : same;
        if (same)
            block_count_add(&same->count, kind->count);
        else
            VEC_PUSH(&sum->kinds, *kind);
    }
    if (sum->kinds.count)
        qsort(sum->kinds.items, sum->kinds.count, sizeof *sum->kinds.items, by_kind_bytes);
    VEC_FREE(&part->kinds);
}

/* Equal names are the same pointer, which serves as a key. */
static void merge_equal_holders(struct heap_findings *findings)
{
    size_t count = findings->holders.count, kept = 0;
    struct holder *holders = findings->holders.items, *old = xcopy(holders, count * sizeof *old);
    struct map places = MAP_OF(uint32_t); /* by name: an index plus one */
    for (size_t i = 0; i < count; i++) {
        uint32_t *place = map_insert(&places, (uintptr_t)old[i].name);
        if (*place) {
            merge_holder(&holders[*place - 1], &old[i]);
        } else {
            holders[kept++] = old[i];
            *place = (uint32_t)kept;
        }
    }
    findings->holders.count = kept;
    qsort(holders, kept, sizeof *holders, holder_compare);
    for (size_t i = 0; i < kept; i++)
        *(uint32_t *)map_insert(&places, (uintptr_t)holders[i].name) = (uint32_t)i + 1;
    VEC_EACH (sample, &findings->samples) {
        if (sample->holder < count)
            sample->holder =
                *(uint32_t *)map_insert(&places, (uintptr_t)old[sample->holder].name) - 1;
    }
    map_clear(&places);
    free(old);
}

/* ---- Naming */

/* Of the "+0x" in a name such as "libstdc++.so.6+0x4010"; or NULL. */
static const char *offset_in(const char *name)
{
    const char *plus = strrchr(name, '+');
    return plus && strncmp(plus, "+0x", 3) == 0 ? plus : NULL;
}

/* `renamed` maps each old name to the new one. Both are the findings' own. */
static void name_holder(struct variables *variables, struct heap_findings *findings,
                        struct holder *holder, struct map *renamed)
{
    uint64_t address = number_at(offset_in(holder->name) + 1, 16);
    char *variable = variables_name(variables, address);
    if (!variable)
        return;
    char *member = variables_member(variables, address);
    char *name = xformat("%s%s", variable, member ? member : "");
    const char **new_name = map_insert(renamed, (uintptr_t)holder->name);
    holder->name = *new_name = heap_findings_name(findings, name);
    holder->build_id = NULL;
    free(name);
    free(member);
    free(variable);
}

/* Names all the holders in the module of `first`. */
static void name_module(struct origin *origin, struct heap_findings *findings,
                        const struct holder *first, struct map *renamed)
{
    char *file = xformat("%.*s", (int)(offset_in(first->name) - first->name), first->name);
    struct absent_module wanted = {file, .build_id = first->build_id};
    struct module module;
    struct failure why;
    if (absent_module_open(&wanted, origin, &module, &why) < 0) {
        log_debug("the variables of %s get no names: %s", file, why.cause);
        free(file);
        return;
    }
    struct names names;
    names_open(&names, &module, NULL, USE_DEBUGINFOD, NULL);
    struct variables *variables = variables_create(&names);
    VEC_EACH (holder, &findings->holders) {
        if (holder->build_id == wanted.build_id && offset_in(holder->name))
            name_holder(variables, findings, holder, renamed);
    }
    variables_destroy(variables);
    names_close(&names);
    absent_module_close(&module);
    free(file);
}

/* In an inspection, holders are the roots of the stacks too. */
static void rename_frames(struct profile *profile, struct heap_findings *findings,
                          const struct map *renamed)
{
    VEC_EACH (location, &profile->locations) {
        if (!location->is_synthetic)
            continue;
        string_id old = profile_function(profile, location->lines[0].function)->name;
        const char **name = map_find(
            renamed, (uintptr_t)heap_findings_name(findings, profile_string(profile, old)));
        if (name) {
            free(location->lines);
            locations_set_name(profile, location, *name);
        }
    }
}

static bool name_findings(struct origin *origin, struct profile *profile,
                          struct heap_findings *findings)
{
    struct map tried = MAP_OF(bool), renamed = MAP_OF(const char *);
    VEC_EACH (holder, &findings->holders) {
        if (!holder->build_id || !offset_in(holder->name) ||
            map_find(&tried, (uintptr_t)holder->build_id))
            continue;
        map_insert(&tried, (uintptr_t)holder->build_id);
        name_module(origin, findings, holder, &renamed);
    }
    bool has_gained = renamed.count > 0;
    if (has_gained)
        merge_equal_holders(findings);
    if (has_gained && profile->run.is_inspection)
        rename_frames(profile, findings, &renamed);
    map_clear(&tried);
    map_clear(&renamed);
    return has_gained;
}

bool late_holders_name(struct origin *origin, struct profile *profile)
{
    bool has_gained = false;
    VEC_EACH (process, &profile->processes) {
        if (process->info.findings)
            has_gained |= name_findings(origin, profile, process->info.findings);
    }
    return has_gained;
}
