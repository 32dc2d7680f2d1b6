#include "report/saved/transfer.h"

struct transfer {
    struct profile *to, *from;
    const size_t *types;
    struct location_source names; /* it has copied every location */
    uint32_t first_process, first_sample;
};

static string_id move_string(const struct transfer *transfer, string_id id)
{
    return location_source_string(&transfer->names, id);
}

static void renumber_stack(const struct transfer *transfer, struct profile_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        stack->locations[i] = transfer->names.locations[stack->locations[i]];
}

/* ---- Samples and processes */

/* Picks the target's types from an array by the source's types, in place. `items` may be NULL. */
static void select_types(const struct transfer *transfer, void *items, size_t item_size)
{
    if (!items)
        return;
    char *old = xcopy(items, transfer->from->types.count * item_size);
    for (size_t type = 0; type < transfer->to->types.count; type++)
        memcpy((char *)items + type * item_size, old + transfer->types[type] * item_size,
               item_size);
    free(old);
}

static void move_samples(const struct transfer *transfer)
{
    VEC_EACH (sample, &transfer->from->samples) {
        renumber_stack(transfer, &sample->stack);
        select_types(transfer, sample->values, sizeof *sample->values);
        sample->process += transfer->first_process;
        sample->thread = move_string(transfer, sample->thread);
        VEC_PUSH(&transfer->to->samples, *sample);
    }
    VEC_FREE(&transfer->from->samples);
}

static void move_processes(const struct transfer *transfer)
{
    VEC_EACH (process, &transfer->from->processes) {
        process->executable = move_string(transfer, process->executable);
        select_types(transfer, process->totals, sizeof *process->totals);
        select_types(transfer, process->unsuppressed, sizeof *process->unsuppressed);
        select_types(transfer, process->highest, sizeof *process->highest);
        renumber_stack(transfer, &process->crash_stack);
        renumber_stack(transfer, &process->allocating_stack);
        renumber_stack(transfer, &process->freeing_stack);
        VEC_EACH (thread, &process->threads)
            renumber_stack(transfer, &thread->stack);
        VEC_PUSH(&transfer->to->processes, *process);
    }
    VEC_FREE(&transfer->from->processes);
}

/* ---- Findings */

static int move_process_index(const struct transfer *transfer, int index)
{
    return index == ALL_PROCESSES ? index : index + (int)transfer->first_process;
}

/* A verdict on growth stays that of its own run, whose target then stands for the run. */
static void move_verdict(const struct transfer *transfer, struct profile_verdict verdict)
{
    size_t type = 0;
    while (type < transfer->to->types.count && transfer->types[type] != verdict.type)
        type++;
    if (type == transfer->to->types.count)
        return;
    if (verdict.growth.is_set && verdict.process == ALL_PROCESSES) {
        verdict.process = 0;
        verdict.doubted = verdict.doubted == ALL_PROCESSES ? 0 : verdict.doubted;
    }
    verdict.type = type;
    verdict.process = move_process_index(transfer, verdict.process);
    verdict.doubted = move_process_index(transfer, verdict.doubted);
    verdict.stated_doubt = move_string(transfer, verdict.stated_doubt);
    VEC_PUSH(&transfer->to->verdicts, verdict);
}

static void move_suppression(const struct transfer *transfer,
                             const struct profile_suppression *suppression)
{
    string_id pattern = move_string(transfer, suppression->pattern);
    struct profile_suppression *sum = NULL;
    VEC_EACH (known, &transfer->to->suppressions)
        sum = known->pattern == pattern ? known : sum;
    if (!sum)
        sum = VEC_PUSH(&transfer->to->suppressions, {.pattern = pattern});
    if (!sum->first_match)
        sum->first_match = move_string(transfer, suppression->first_match);
    sum->stacks += suppression->stacks;
    for (size_t type = 0; type < transfer->to->types.count; type++)
        sum->values[type] =
            profile_sum(sum->values[type], suppression->values[transfer->types[type]]);
}

static void move_findings(const struct transfer *transfer)
{
    struct profile *from = transfer->from;
    VEC_EACH (verdict, &from->verdicts)
        move_verdict(transfer, *verdict);
    VEC_EACH (suppression, &from->suppressions)
        move_suppression(transfer, suppression);
    VEC_EACH (site, &from->held_sites) {
        site->function = move_string(transfer, site->function);
        site->location = move_string(transfer, site->location);
        site->holder = move_string(transfer, site->holder);
        site->process += transfer->first_process;
        VEC_PUSH(&transfer->to->held_sites, *site);
    }
    VEC_EACH (trend, &from->trends) {
        trend->site = move_string(transfer, trend->site);
        trend->sample += transfer->first_sample;
        VEC_PUSH(&transfer->to->trends, *trend);
    }
    VEC_FREE(&from->trends);
}

void transfer_profile(struct location_table *target, struct profile *source, const size_t *types)
{
    struct transfer transfer = {
        target->profile,
        source,
        types,
        location_source_open(target, source),
        .first_process = (uint32_t)target->profile->processes.count,
        .first_sample = (uint32_t)target->profile->samples.count,
    };
    for (uint32_t id = 1; id <= source->mappings.count; id++)
        location_source_mapping(&transfer.names, id);
    for (uint32_t id = 1; id <= source->locations.count; id++)
        location_source_location(&transfer.names, id);
    move_samples(&transfer);
    move_processes(&transfer);
    move_findings(&transfer);
    location_source_close(&transfer.names);
}
