/* The report as plain text. */
#include <inttypes.h>

#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/describe_heap.h"
#include "output/formats/call_tree.h"
#include "output/formats/formats.h"
#include "output/incidents.h"
#include "output/inspection_report.h"
#include "output/largest.h"
#include "output/thread_dump.h"

#define FUNCTIONS_SHOWN 50
#define STACKS_SHOWN 10
#define SITES_SHOWN 20
#define BLAMED_SHOWN 3

struct function {
    const char *name;
    double flat, cumulative;
    size_t counted_until; /* the node index after the last subtree counted in `cumulative` */
};

static int by_weight(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    double more = a->flat != b->flat ? a->flat - b->flat : a->cumulative - b->cumulative;
    return more != 0 ? (more < 0) - (more > 0) : strcmp(a->name, b->name);
}

/* Sums the nodes by function. For a recursive function, only the outermost call counts towards the
 * cumulative figure. */
static struct function *sum_by_function(const struct call_tree *tree)
{
    struct function *functions = xzalloc(tree->function_count, sizeof *functions);
    for (size_t i = 0; i < tree->function_count; i++)
        functions[i].name = tree->names[i];
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        struct function *function = &functions[node->function];
        function->flat += (double)node->self;
        if (i < function->counted_until)
            continue;
        function->cumulative += (double)node->total;
        function->counted_until = i + 1;
        while (function->counted_until < tree->nodes.count &&
               tree->nodes.items[function->counted_until].depth > node->depth)
            function->counted_until++;
    }
    qsort(functions, tree->function_count, sizeof *functions, by_weight);
    return functions;
}

static void put_functions(struct buffer *out, const struct profile *profile)
{
    size_t type = profile->default_type;
    struct call_tree tree = call_tree_build(profile, BY_FUNCTION);
    struct function *functions = sum_by_function(&tree);
    double percent = (double)tree.nodes.items[0].total / 100, sum = 0;
    buffer_printf(out, "\n%10s %7s %7s %10s %7s\n", "flat", "flat%", "sum%", "cum", "cum%");
    for (size_t i = 0;
         i < min_u64(tree.function_count, FUNCTIONS_SHOWN) && functions[i].cumulative > 0; i++) {
        const struct function *each = &functions[i];
        sum += each->flat;
        buffer_printf(out, "%10s %6.2f%% %6.2f%% %10s %6.2f%%  %s\n",
                      describe_value(profile_type(profile, type), each->flat).text,
                      each->flat / percent, sum / percent,
                      describe_value(profile_type(profile, type), each->cumulative).text,
                      each->cumulative / percent, each->name);
    }
    free(functions);
    call_tree_release(&tree);
}

static void put_largest(struct buffer *out, const struct profile *profile)
{
    struct merged_stack largest[STACKS_SHOWN];
    size_t count = profile_largest_stacks(profile, largest, STACKS_SHOWN),
           type = profile->default_type;
    for (size_t i = 0; i < count; i++) {
        const struct profile_sample *sample = largest[i].sample;
        double value = (double)largest[i].values[type];
        buffer_printf(out, "\n%s", describe_value(profile_type(profile, type), value).text);
        if (sample->is_mapping)
            buffer_printf(out, " in mappings");
        /* A site's leaks include what its blocks hold, which may be of any size. */
        else if (!profile_type_is_walked(profile, type) &&
                 (sample->block_size || !profile->sampling.lacks_errors))
            buffer_printf(out, " in blocks of up to %s",
                          units_size((double)sample->block_size).text);
        char *process = describe_process(profile, (int)sample->process);
        buffer_printf(out, ", in %s:\n", process);
        free(process);
        describe_stack(out, profile, &sample->stack, SIZE_MAX);
    }
}

static void put_verdicts_and_incidents(struct buffer *out, const struct profile *profile)
{
    VEC_EACH (verdict, &profile->verdicts) {
        char *text = describe_verdict(profile, verdict);
        buffer_printf(out, "budget %s: %s\n", describe_verdict_name(verdict->verdict), text);
        free(text);
        describe_blamed_sites(out, profile, verdict, BLAMED_SHOWN);
    }
    VEC_EACH (process, &profile->processes) {
        if (!process->info.crashed_thread && !incident_of(&process->info))
            continue;
        buffer_printf(out, "\n");
        incident_put(out, profile, process, false);
    }
}

static void put_held_sites(struct buffer *out, const struct profile *profile)
{
    size_t count = 0;
    VEC_EACH (site, &profile->held_sites) {
        if (site->holder && count++ < SITES_SHOWN)
            buffer_printf(out, "%s%12s  from %s, held by %s\n",
                          count == 1 ? "\nthe holders of the call sites' blocks\n" : "",
                          units_size((double)site->held_bytes).text,
                          profile_string(profile, site->location),
                          profile_string(profile, site->holder));
    }
    describe_inferred_sites(out, profile, SITES_SHOWN);
}

int text_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    if (profile->run.is_thread_dump) {
        thread_dump_put_report(out, profile);
        return 0;
    }
    if (profile->run.is_inspection) {
        inspection_report_put(out, profile);
        return 0;
    }
    size_t type = profile->default_type;
    char *total = describe_total(profile, type);
    buffer_printf(out, "%s: %s, or %.0f %s\n", profile_type(profile, type)->name, total,
                  profile->totals[type].value,
                  sample_type_is_in_bytes(profile_type(profile, type)) ? "bytes" : "in all");
    free(total);
    VEC_EACH (comment, &profile->comments)
        buffer_printf(out, "%s\n", profile_string(profile, *comment));
    describe_suppressions(out, profile);
    describe_comparison(out, profile, SITES_SHOWN);
    put_verdicts_and_incidents(out, profile);
    put_held_sites(out, profile);
    put_functions(out, profile);
    put_largest(out, profile);
    return 0;
}
