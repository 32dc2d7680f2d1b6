#include "report/comparison/blame.h"

#include <string.h>

#include "output/describe.h"
#include "output/site_names.h"

/* A function's lines are paired with the baseline's only so far, since that takes quadratic
 * time. */
#define MOST_LINES_PAIRED 256

/* What one line of the site allocated on one side, for one stack of functions and one size
 * class. */
struct part {
    uint32_t node, size_class, side, line;
    double value;
    size_t sample; /* one of them */
};

typedef VEC(struct part) part_list;

static int compare_groups(const struct part *a, const struct part *b)
{
    return compare_u64(a->node, b->node) ?: compare_u64(a->size_class, b->size_class);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return compare_groups(a, b) ?: compare_u64(a->side, b->side) ?: compare_u64(a->line, b->line);
}

/* Go's files have the size itself, where ours have the next power of two. */
static uint32_t size_class_of(int64_t size)
{
    return size > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)size - 1) : 0;
}

/* Sorted, so that each group of one stack and size class has the baseline's lines first. */
static part_list collect_parts(const struct matching *matching, const size_t *types, uint32_t site)
{
    part_list parts = {0};
    for (enum side side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < matching->profiles[side]->samples.count; i++) {
            struct placement at = matching->placements[side][i];
            if (at.site != site)
                continue;
            const struct profile_sample *sample = &matching->profiles[side]->samples.items[i];
            if (!sample->is_suppressed && sample->values[types[side]].value)
                VEC_PUSH(&parts, {at.node, size_class_of(sample->block_size), side, at.line,
                                  (double)sample->values[types[side]].value, i});
        }
    }
    if (!parts.count)
        return parts;
    qsort(parts.items, parts.count, sizeof *parts.items, compare_parts);
    struct part *last = parts.items;
    for (size_t i = 1; i < parts.count; i++) {
        if (compare_parts(last, &parts.items[i]) == 0)
            last->value += parts.items[i].value;
        else
            *++last = parts.items[i];
    }
    parts.count = (size_t)(last - parts.items) + 1;
    return parts;
}

/* Lines move, so their numbers cannot pair them. If the group has as many as before, they are
 * paired in order; otherwise each old one goes with the present one that is nearest in value. The
 * present lines are left with their changes. */
static void subtract_baseline(struct part *old, struct part *present, const struct part *end)
{
    size_t old_count = min_u64((size_t)(present - old), MOST_LINES_PAIRED),
           count = min_u64((size_t)(end - present), MOST_LINES_PAIRED);
    bool is_paired[MOST_LINES_PAIRED] = {false};
    for (size_t i = 0; i < old_count; i++) {
        size_t best = old_count == count ? i : count;
        for (size_t j = 0; old_count != count && j < count; j++) {
            if (!is_paired[j] && (best == count || fabs(present[j].value - old[i].value) <
                                                       fabs(present[best].value - old[i].value)))
                best = j;
        }
        if (best == count)
            return;
        present[best].value -= old[i].value;
        is_paired[best] = true;
    }
}

static void find_changes(part_list *parts)
{
    for (size_t first = 0, end = 0; first < parts->count; first = end) {
        struct part *group = &parts->items[first], *present = group;
        for (; end < parts->count && compare_groups(group, &parts->items[end]) == 0; end++)
            present += parts->items[end].side == BEFORE;
        subtract_baseline(group, present, parts->items + end);
    }
}

static bool has_several_callers(const struct matching *matching, const part_list *parts)
{
    VEC_EACH (part, parts) {
        if (matching->nodes.items[part->node].parent !=
            matching->nodes.items[parts->items[0].node].parent)
            return true;
    }
    return false;
}

/* In an inspection, the text is the kind of block and the root that holds it. */
static char *describe_part(const struct profile *profile, size_t sample, bool with_caller)
{
    const struct profile_stack *stack = &profile->samples.items[sample].stack;
    bool is_inspection = profile->run.is_inspection;
    char *own = is_inspection ? describe_function(profile, stack, stack->site)
                              : xstring(site_name_of(profile, sample));
    struct profile_call next = profile_caller(profile, stack, stack->site),
                        caller = is_inspection ? matching_site_call(profile, stack) : next;
    if (next.frame >= stack->depth || (!is_inspection && (!with_caller || strstr(own, CALLED_BY))))
        return own;
    char *other = describe_call(profile, stack, caller);
    char *text = xformat("%s" CALLED_BY "%s%s", own,
                         caller.frame > next.frame ? "..." CALLED_BY : "", other);
    free(other);
    free(own);
    return text;
}

/* NULL unless some present line has changed in that direction. */
static char *describe_most_changed(const struct matching *matching, const part_list *parts,
                                   double sign)
{
    bool with_caller = has_several_callers(matching, parts);
    struct intern texts = {0};
    double *sums = xzalloc(parts->count, sizeof *sums);
    VEC_EACH (part, parts) {
        if (part->side != AFTER)
            continue;
        char *text = describe_part(matching->profiles[AFTER], part->sample, with_caller);
        sums[intern_add(&texts, text, strlen(text))] += sign * part->value;
        free(text);
    }
    size_t best = 0;
    for (size_t i = 1; i < texts.entries.count; i++)
        best = sums[i] > sums[best] ? i : best;
    char *text =
        texts.entries.count && sums[best] > 0 ? xstring(texts.entries.items[best].bytes) : NULL;
    free(sums);
    intern_clear(&texts);
    return text;
}

char *blame_describe(const struct matching *matching, const size_t *types, uint32_t site,
                     bool has_grown)
{
    part_list parts = collect_parts(matching, types, site);
    find_changes(&parts);
    char *text = describe_most_changed(matching, &parts, has_grown ? 1 : -1);
    VEC_FREE(&parts);
    if (text)
        return text;
    /* The line is gone, and the baseline's number for it would mislead. */
    const struct matched_site *matched = &matching->sites.items[site];
    const char *function = matching->names.entries.items[matched->function].bytes,
               *file = matched->file[matched->file[AFTER] ? AFTER : BEFORE];
    return *file ? xformat("%s (%s)", function, file) : xstring(function);
}
