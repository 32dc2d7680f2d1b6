#include "output/stack_coverage.h"

#include <string.h>

#define FILES_SHOWN 5

static const char *file_of(const struct profile *profile, uint32_t mapping)
{
    return mapping ? basename(profile_string(profile, profile_mapping(profile, mapping)->file))
                   : "generated code";
}

/* Lists the files with the highest counts. `counts` is indexed by mapping id, and is freed. */
static char *list_files(const struct profile *profile, double *counts)
{
    char *list = NULL;
    for (size_t shown = 0; shown <= FILES_SHOWN; shown++) {
        uint32_t most = 0;
        for (uint32_t id = 1; id <= profile->mappings.count; id++)
            most = counts[id] > counts[most] ? id : most;
        if (counts[most] == 0)
            break;
        const char *file = file_of(profile, most);
        for (uint32_t id = 0; id <= profile->mappings.count; id++)
            counts[id] = strcmp(file_of(profile, id), file) == 0 ? 0 : counts[id];
        char *longer = xformat("%s%s%s", list ? list : "", list ? ", " : "",
                               shown < FILES_SHOWN ? file : "and more");
        free(list);
        list = longer;
    }
    free(counts);
    return list;
}

struct stack_coverage stack_coverage_measure(const struct profile *profile)
{
    double *cuts = xzalloc(profile->mappings.count + 1, sizeof *cuts);
    double *bare = xzalloc(profile->mappings.count + 1, sizeof *bare);
    double stacks = 0, complete = 0, frames = 0, named = 0;
    VEC_EACH (sample, &profile->samples) {
        const struct profile_stack *stack = &sample->stack;
        double weight = (double)sample->sampled_calls;
        size_t unwound = stack->depth - (stack->end != STACK_COMPLETE);
        stacks += weight;
        complete += stack->end == STACK_COMPLETE ? weight : 0;
        for (size_t i = 0; i < unwound; i++) {
            const struct profile_location *location =
                profile_location(profile, stack->locations[i]);
            frames += weight;
            named += location->line_count ? weight : 0;
            if (location->mapping && !profile_mapping(profile, location->mapping)->has_debug_info)
                bare[location->mapping] += weight;
            if (stack->end == STACK_UNWIND_FAILED && i + 1 == unwound)
                cuts[location->mapping] += weight;
        }
    }
    return (struct stack_coverage){stacks > 0 ? complete / stacks : 1,
                                   frames > 0 ? named / frames : 1, list_files(profile, cuts),
                                   list_files(profile, bare)};
}

void stack_coverage_release(struct stack_coverage *coverage)
{
    free(coverage->without_unwind_info);
    free(coverage->without_debug_info);
}
