#include "hooks/hook_table.h"

#include "base/log.h"
#include "hooks/analysis.h"
#include "hooks/discovery.h"

struct hook_table {
    struct signatures signatures;
    module_list unsearched;
    hook_list hooks;
    bool has_sanitizer;
    unhooked_list undecided;
    struct warnings gaps;
    bool misses_frees;
    struct warnings mapping_gaps; /* they affect only resident_space */
};

struct hook_table *hook_table_create(struct signatures signatures)
{
    return xcopy(&(struct hook_table){.signatures = signatures}, sizeof(struct hook_table));
}

struct hook_table *hook_table_copy(const struct hook_table *table)
{
    struct hook_table *copy = hook_table_create(table->signatures);
    VEC_EACH (module, &table->unsearched)
        VEC_PUSH(&copy->unsearched, *module);
    VEC_EACH (hook, &table->hooks)
        VEC_PUSH(&copy->hooks, *hook);
    copy->misses_frees = table->misses_frees;
    copy->has_sanitizer = table->has_sanitizer;
    VEC_EACH (function, &table->undecided)
        VEC_PUSH(&copy->undecided, *function);
    hook_table_report_gaps(table, &copy->gaps);
    hook_table_report_mapping_gaps(table, &copy->mapping_gaps);
    return copy;
}

void hook_table_destroy(struct hook_table *table)
{
    VEC_FREE(&table->unsearched);
    VEC_FREE(&table->hooks);
    VEC_FREE(&table->undecided);
    warnings_release(&table->gaps);
    warnings_release(&table->mapping_gaps);
    free(table);
}

void hook_table_add_module(struct hook_table *table, const struct module *module)
{
    VEC_PUSH(&table->unsearched, module);
}

void hook_table_remove_module(struct hook_table *table, const struct module *module)
{
    VEC_REMOVE(&table->unsearched, module);
    for (size_t i = table->undecided.count; i-- > 0;) {
        if (table->undecided.items[i].module == module)
            VEC_SWAP_OUT(&table->undecided, i);
    }
}

const module_list *hook_table_unsearched(const struct hook_table *table)
{
    return &table->unsearched;
}

void hook_table_search(struct hook_table *table, const struct address_space *space)
{
    size_t known = table->hooks.count;
    VEC_EACH (module, &table->unsearched)
        table->has_sanitizer |=
            !hooks_find(*module, table->signatures, &table->hooks, &table->undecided);
    table->unsearched.count = 0;
    for (size_t i = known; i < table->hooks.count; i++)
        hook_analyze(&table->hooks.items[i], &table->hooks, space);
    if (!table->has_sanitizer)
        table->misses_frees |= gaps_find(&table->undecided, &table->hooks, space, &table->gaps);
}

void hook_table_skip(struct hook_table *table, struct hook *hook, const struct address_space *space,
                     const struct failure *why)
{
    hook->state = HOOK_SKIPPED;
    if (hook->signature->is_for_residency) {
        gaps_add_unplaced_mapping(&table->mapping_gaps, why);
        return;
    }
    if (gaps_hook_is_covered(hook, &table->hooks, space)) {
        log_debug("%s", why->cause);
        return;
    }
    gaps_add_unplaced(&table->gaps, why);
    table->misses_frees |= gaps_hook_may_free(hook);
}

bool hook_table_misses_frees(const struct hook_table *table)
{
    return table->misses_frees;
}

static bool report(const struct warnings *gaps, struct warnings *warnings)
{
    VEC_EACH (gap, gaps)
        warnings_add(warnings, "%s", *gap);
    return gaps->count > 0;
}

bool hook_table_report_gaps(const struct hook_table *table, struct warnings *warnings)
{
    return report(&table->gaps, warnings);
}

bool hook_table_report_mapping_gaps(const struct hook_table *table, struct warnings *warnings)
{
    return report(&table->mapping_gaps, warnings);
}

hook_list *hook_table_list(struct hook_table *table)
{
    return &table->hooks;
}

bool hook_table_has_wanted(const struct hook_table *table)
{
    VEC_EACH (hook, &table->hooks) {
        if (hook->state == HOOK_WANTED)
            return true;
    }
    return false;
}

bool hook_table_has_allocator(const struct hook_table *table)
{
    VEC_EACH (hook, &table->hooks) {
        if (hook->state != HOOK_SKIPPED && call_spec_draws(&hook->spec))
            return true;
    }
    return false;
}

bool hook_table_has_sanitizer(const struct hook_table *table)
{
    return table->has_sanitizer;
}

static bool was_found(const struct hook_table *table, const struct signature *signature)
{
    VEC_EACH (hook, &table->hooks) {
        if (hook->signature == signature)
            return true;
    }
    return false;
}

const struct signature *hook_table_missing_custom(const struct hook_table *table)
{
    for (size_t i = 0; i < table->signatures.count; i++) {
        const struct signature *signature = &table->signatures.items[i];
        if (signature->is_custom && !was_found(table, signature))
            return signature;
    }
    return NULL;
}

bool hook_table_is_custom(const struct hook_table *table)
{
    return table->signatures.items[0].is_custom;
}
