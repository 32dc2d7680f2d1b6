#include "report/comparison/matching.h"

#include <string.h>

#include "output/describe.h"

#define NO_PROGRAM UINT32_MAX

static uint32_t add_text(struct intern *table, const char *text)
{
    return (uint32_t)intern_add(table, text, strlen(text));
}

/* ---- Programs */

static const char *executable_of(const struct profile *profile,
                                 const struct profile_process *process)
{
    return basename(profile_string(profile, process->executable));
}

static bool has_name(const struct profile *profile, const char *name)
{
    VEC_EACH (process, &profile->processes) {
        if (strcmp(process->info.name, name) == 0)
            return true;
    }
    return false;
}

/* The present program that `old` has become under another name: one that the baseline lacks, with
 * the same executable; or else the target, if `old` has the name of the baseline's target. */
static uint32_t find_renamed(struct matching *matching, const struct profile_process *old)
{
    const struct profile *before = matching->profiles[BEFORE], *after = matching->profiles[AFTER];
    VEC_EACH (process, &after->processes) {
        if (old->executable &&
            strcmp(executable_of(before, old), executable_of(after, process)) == 0 &&
            !has_name(before, process->info.name)) {
            matching->shares_program = true;
            return matching->program_of[AFTER][process - after->processes.items];
        }
    }
    bool is_target = strcmp(old->info.name, before->processes.items[0].info.name) == 0;
    return is_target && !has_name(before, after->processes.items[0].info.name)
               ? matching->program_of[AFTER][0]
               : NO_PROGRAM;
}

static void match_programs(struct matching *matching)
{
    const struct profile *before = matching->profiles[BEFORE], *after = matching->profiles[AFTER];
    for (size_t i = 0; i < after->processes.count; i++)
        matching->program_of[AFTER][i] =
            add_text(&matching->programs, after->processes.items[i].info.name);
    size_t present = matching->programs.entries.count;
    for (size_t i = 0; i < before->processes.count; i++) {
        const struct profile_process *old = &before->processes.items[i];
        size_t program = NO_PROGRAM;
        if (intern_find(&matching->programs, old->info.name, strlen(old->info.name), &program))
            matching->shares_program |= program < present;
        else
            program = find_renamed(matching, old);
        matching->program_of[BEFORE][i] = program == NO_PROGRAM
                                              ? add_text(&matching->programs, old->info.name)
                                              : (uint32_t)program;
    }
}

/* ---- Functions */

/* Cuts off the suffix of a compiler's copy of a function, which a symbol table has. */
static void drop_clone_suffix(char *name)
{
    static const char *const SUFFIXES[] = {" [clone .",  ".constprop.", ".isra.", ".part.",
                                           ".lto_priv.", ".llvm.",      ".cold"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        char *suffix = strstr(name, SUFFIXES[i]);
        const char *rest = suffix ? suffix + strlen(SUFFIXES[i]) : NULL;
        if (suffix && (i == 0 || strchr(".0123456789", *rest)))
            *suffix = 0;
    }
}

/* A root such as "[stack of thread 4312]" has another number in every run. Frees the name. */
static char *drop_thread_id(char *name)
{
    const char *id = strstr(name, " of thread ");
    if (!id)
        return name;
    char *general = xformat("%.*s of a thread]", (int)(id - name), name);
    free(name);
    return general;
}

static bool has_build(const struct profile *profile, const char *build_id)
{
    VEC_EACH (mapping, &profile->mappings) {
        if (*build_id && strcmp(profile_string(profile, mapping->build_id), build_id) == 0)
            return true;
    }
    return false;
}

/* An address with no name means the same only in the same build. In another, all such code of a
 * module has to count as one function. */
static char *name_of(const struct matching *matching, enum side side,
                     const struct profile_stack *stack, struct profile_call call)
{
    const struct profile *profile = matching->profiles[side];
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    if (!location->line_count && !location->mapping)
        return xstring("[unnamed code]");
    if (!location->line_count) {
        const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
        if (!has_build(matching->profiles[side == BEFORE ? AFTER : BEFORE],
                       profile_string(profile, mapping->build_id)))
            return xformat("[unnamed code in %s]",
                           basename(profile_string(profile, mapping->file)));
    }
    char *name = describe_function(profile, stack, call);
    if (location->is_synthetic)
        return drop_thread_id(name);
    drop_clone_suffix(name);
    return name;
}

/* The placing of samples. */
struct placer {
    struct matching *matching;
    enum side side;
    struct map names;           /* by location and line: a number of `matching->names`, plus one */
    struct map children;        /* by parent and name: a node */
    struct map own;             /* by name, plus one: it is a function of the present executable */
    struct intern sites[SIDES]; /* of struct site_key */
};

struct site_key {
    uint32_t program, function;
    string_id file;
};

static void note_function(struct placer *placer, const struct profile_location *location,
                          uint32_t number)
{
    const char *name = placer->matching->names.entries.items[number].bytes;
    if (location->mapping != 1 || !location->line_count || strcmp(name, "main") == 0 ||
        strcmp(name, "_start") == 0)
        return;
    if (placer->side == AFTER)
        map_insert(&placer->own, number + 1);
    else if (map_find(&placer->own, number + 1))
        placer->matching->shares_function = true;
}

static uint32_t number_of(struct placer *placer, const struct profile_stack *stack,
                          struct profile_call call)
{
    uint32_t id = stack->locations[call.frame];
    uint32_t *number = map_insert(&placer->names, (uint64_t)id << 32 | call.line);
    if (!*number) {
        char *name = name_of(placer->matching, placer->side, stack, call);
        *number = add_text(&placer->matching->names, name) + 1;
        free(name);
        note_function(placer, profile_location(placer->matching->profiles[placer->side], id),
                      *number - 1);
    }
    return *number - 1;
}

/* ---- Stacks */

static uint32_t child_of(struct placer *placer, uint32_t parent, uint32_t name, uint32_t program)
{
    uint32_t *child = map_insert(&placer->children, (uint64_t)parent << 32 | (name + 1));
    if (!*child) {
        *child = (uint32_t)placer->matching->nodes.count;
        VEC_PUSH(&placer->matching->nodes, {parent, program});
    }
    return *child;
}

static uint32_t node_of(struct placer *placer, const struct profile_stack *stack, uint32_t program)
{
    VEC(uint32_t) names = {0};
    STACK_EACH_CALL (call, placer->matching->profiles[placer->side], stack)
        VEC_PUSH(&names, number_of(placer, stack, call));
    uint32_t node = child_of(placer, 0, program, program);
    for (size_t i = names.count; i-- > 0;)
        node = child_of(placer, node, names.items[i], program);
    VEC_FREE(&names);
    return node;
}

struct profile_call matching_site_call(const struct profile *profile,
                                       const struct profile_stack *stack)
{
    return profile->run.is_inspection ? (struct profile_call){stack->depth - 1, 0} : stack->site;
}

/* The site is a number of the side's own, until match_sites() has run. */
static struct placement place(struct placer *placer, const struct profile_sample *sample)
{
    const struct profile *profile = placer->matching->profiles[placer->side];
    const struct profile_stack *stack = &sample->stack;
    struct profile_call call = matching_site_call(profile, stack);
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    struct profile_line line =
        location->line_count ? location->lines[call.line] : (struct profile_line){0};
    struct site_key key = {placer->matching->program_of[placer->side][sample->process],
                           number_of(placer, stack, call),
                           line.function ? profile_function(profile, line.function)->file : 0};
    return (struct placement){(uint32_t)intern_add(&placer->sites[placer->side], &key, sizeof key),
                              node_of(placer, stack, key.program), line.line};
}

static void place_samples(struct placer *placer, enum side side)
{
    const struct profile *profile = placer->matching->profiles[side];
    placer->side = side;
    for (size_t i = 0; i < profile->samples.count; i++)
        placer->matching->placements[side][i] = place(placer, &profile->samples.items[i]);
    map_clear(&placer->names);
}

/* ---- Sites */

/* How well two paths fit: 0 if they are of different files, 1 if one is unknown, and else more for
 * each trailing component that they share. */
static size_t likeness(const char *a, const char *b)
{
    if (!*a || !*b)
        return 1;
    size_t shared = 0, i = strlen(a), j = strlen(b);
    for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
        shared += a[i - 1] == '/';
    shared += (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
    return shared ? shared + 1 : 0;
}

struct pair {
    size_t likeness;
    uint32_t sites[SIDES];
};

typedef VEC(struct pair) pair_list;

static int by_likeness(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return compare_u64(b->likeness, a->likeness) ?: memcmp(a->sites, b->sites, sizeof a->sites);
}

static struct site_key key_of(const struct placer *placer, enum side side, size_t site)
{
    return *(const struct site_key *)placer->sites[side].entries.items[site].bytes;
}

static const char *file_of(const struct placer *placer, enum side side, size_t site)
{
    return profile_string(placer->matching->profiles[side], key_of(placer, side, site).file);
}

/* The sites that have the same program and function, and files that fit; the best first. */
static pair_list find_pairs(const struct placer *placer)
{
    size_t count = placer->sites[AFTER].entries.count;
    struct map latest = MAP_OF(uint32_t);                /* by program and function */
    uint32_t *earlier = xzalloc(count, sizeof *earlier); /* both hold a site plus one */
    for (uint32_t site = 0; site < count; site++) {
        struct site_key key = key_of(placer, AFTER, site);
        uint32_t *last = map_insert(&latest, (uint64_t)key.program << 32 | (key.function + 1));
        earlier[site] = *last;
        *last = site + 1;
    }
    pair_list pairs = {0};
    for (uint32_t old = 0; old < placer->sites[BEFORE].entries.count; old++) {
        struct site_key key = key_of(placer, BEFORE, old);
        const uint32_t *last = map_find(&latest, (uint64_t)key.program << 32 | (key.function + 1));
        for (uint32_t next = last ? *last : 0; next; next = earlier[next - 1]) {
            size_t fit = likeness(file_of(placer, BEFORE, old), file_of(placer, AFTER, next - 1));
            if (fit)
                VEC_PUSH(&pairs, {fit, {old, next - 1}});
        }
    }
    if (pairs.count)
        qsort(pairs.items, pairs.count, sizeof *pairs.items, by_likeness);
    free(earlier);
    map_clear(&latest);
    return pairs;
}

static void add_site(const struct placer *placer, enum side side, size_t site)
{
    struct site_key key = key_of(placer, side, site);
    VEC_PUSH(&placer->matching->sites, {key.program, key.function, {0}})->file[side] =
        file_of(placer, side, site);
}

/* The present sites keep their numbers, and the baseline's take those of their matches. */
static void match_sites(const struct placer *placer)
{
    struct matching *matching = placer->matching;
    for (size_t site = 0; site < placer->sites[AFTER].entries.count; site++)
        add_site(placer, AFTER, site);
    size_t count = placer->sites[BEFORE].entries.count;
    size_t *matches = xzalloc(count, sizeof *matches); /* a site plus one */
    pair_list pairs = find_pairs(placer);
    VEC_EACH (pair, &pairs) {
        struct matched_site *site = &matching->sites.items[pair->sites[AFTER]];
        if (site->file[BEFORE] || matches[pair->sites[BEFORE]])
            continue;
        site->file[BEFORE] = file_of(placer, BEFORE, pair->sites[BEFORE]);
        matches[pair->sites[BEFORE]] = pair->sites[AFTER] + 1;
    }
    for (size_t old = 0; old < count; old++) {
        if (matches[old])
            continue;
        add_site(placer, BEFORE, old);
        matches[old] = matching->sites.count;
    }
    for (size_t i = 0; i < matching->profiles[BEFORE]->samples.count; i++) {
        struct placement *placement = &matching->placements[BEFORE][i];
        placement->site = (uint32_t)matches[placement->site] - 1;
    }
    VEC_FREE(&pairs);
    free(matches);
}

struct matching matching_create(const struct profile *before, const struct profile *after)
{
    struct matching matching = {.profiles = {before, after}};
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = matching.profiles[side];
        matching.program_of[side] = xzalloc(profile->processes.count, sizeof(uint32_t));
        matching.placements[side] = xzalloc(profile->samples.count, sizeof(struct placement));
    }
    match_programs(&matching);
    struct placer placer = {&matching, .names = MAP_OF(uint32_t), .children = MAP_OF(uint32_t),
                            .own = MAP_OF(bool)};
    VEC_PUSH(&matching.nodes, {0});
    place_samples(&placer, AFTER);
    matching.present_nodes = matching.nodes.count;
    place_samples(&placer, BEFORE);
    match_sites(&placer);
    map_clear(&placer.children);
    map_clear(&placer.own);
    for (enum side side = 0; side < SIDES; side++)
        intern_clear(&placer.sites[side]);
    return matching;
}

void matching_release(struct matching *matching)
{
    intern_clear(&matching->programs);
    intern_clear(&matching->names);
    VEC_FREE(&matching->sites);
    VEC_FREE(&matching->nodes);
    for (enum side side = 0; side < SIDES; side++) {
        free(matching->program_of[side]);
        free(matching->placements[side]);
    }
}
