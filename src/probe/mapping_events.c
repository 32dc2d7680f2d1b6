#include "probe/mapping_events.h"

#include "heap/mapped_blocks.h"
#include "hooks/allocators.h"
#include "probe/internal.h"

static struct range range_at(uint64_t start, uint64_t size)
{
    return (struct range){start, start + min_u64(size, INT64_MAX - min_u64(start, INT64_MAX))};
}

static struct mapping_call decode(const struct mapping_event *event)
{
    const struct mapping_record *record = &event->record;
    struct mapping_call call = {.serial = event->serial,
                                .began = record->began,
                                .flags = (int)record->fourth,
                                .time = event->time,
                                .stratum = record->stratum,
                                .weight = record->weight,
                                .thread = event->thread};
    if (record->role == ROLE_MAP) {
        call.action = MAPPING_MAP;
        call.new = range_at(event->result, record->second);
        return call;
    }
    call.old = range_at(record->first, record->second);
    call.action = record->role == ROLE_UNMAP    ? MAPPING_UNMAP
                  : !record->has_returned       ? MAPPING_BEGIN_REMAP
                  : event->result == UINT64_MAX ? MAPPING_FAILED_REMAP
                                                : MAPPING_REMAP;
    if (call.action == MAPPING_REMAP)
        call.new = range_at(event->result, record->third);
    return call;
}

static void report_to_heap(struct probe *probe, const struct mapping_event *event,
                           const struct mapping_call *call)
{
    if (!probe->mapped_blocks)
        probe->mapped_blocks = mapped_blocks_create(probe->heap);
    struct allocation sample = {
        event->id,           .rate = event->rate,           .stack = call->stack,
        .time = event->time, .call_rate = event->call_rate, .thread = event->thread};
    mapped_blocks_apply(probe->mapped_blocks, probe->heap, *call, event->stack ? &sample : NULL);
}

/* An allocator's entry may have left the stack by a tail call, so its library is a sign too. */
static void report_to_table(const struct probe *probe, const struct mapping_event *event,
                            struct mapping_call call)
{
    struct frame leaf = {NULL, event->record.return_address - 1};
    if (call.action == MAPPING_MAP || call.action == MAPPING_REMAP) {
        leaf.module = address_space_module_at(probe->space, leaf.address);
        call.is_nested = call.weight && (!event->stack ||
                                         (leaf.module && allocator_is_library(leaf.module->path)));
    }
    if (!call.weight && leaf.module && leaf.module != address_space_injected(probe->space))
        call.stack = (struct stack_trace){&leaf, 1, .truncated = true};
    mapping_table_apply(probe->mappings, &call, heap_growth(probe->heap) == GROWTH_FREE);
}

void mapping_events_report(struct probe *probe, const struct mapping_event *event)
{
    struct mapping_call call = decode(event);
    if (event->stack)
        call.stack = *event->stack;
    if (call.action != MAPPING_BEGIN_REMAP && call.action != MAPPING_FAILED_REMAP)
        free_history_add_mapping(&probe->frees,
                                 (struct mapping_change){event->id, call.old, call.new});
    if (hook_table_is_custom(probe->hooks))
        report_to_heap(probe, event, &call);
    else
        report_to_table(probe, event, call);
}

void mapping_events_lose(const struct probe *probe, const char *cause)
{
    bool is_custom = hook_table_is_custom(probe->hooks);
    warnings_add(probe->group->settings.warnings, "calls of mmap or munmap were lost, because %s%s",
                 cause, is_custom ? "" : "; so resident_space may have wrong stacks");
    if (is_custom)
        heap_note_unseen_frees(probe->heap);
    else
        mapping_table_note_unseen_calls(probe->mappings);
}
