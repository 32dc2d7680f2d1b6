#include "output/formats/pprof/facts.h"

#include "output/formats/pprof/fields.h"

/* A figure of a process's memory. Reports add and subtract a few of them without a check. */
#define MEMORY_FIGURE FIELD_SIGNED, .most = UINT64_C(1) << 58

static size_t count_types(const struct profile *profile)
{
    return profile->types.count;
}

static size_t count_nodes(const struct profile *profile)
{
    return profile->comparison->parents.count;
}

/* clang-format off */
#define OWNER struct estimate
static const struct field ESTIMATE_FIELDS[] = {
    ONE(value, FIELD_DOUBLE),
    ONE(variance, FIELD_DOUBLE),
    ONE(seen, FIELD_DOUBLE),
    {0},
};
#undef OWNER

#define OWNER struct amount
static const struct field AMOUNT_FIELDS[] = {
    ONE(value, FIELD_DOUBLE),
    ONE(low, FIELD_DOUBLE),
    ONE(high, FIELD_DOUBLE),
    ONE(if_tiny, FIELD_DOUBLE),
    ONE(is_lossy, FIELD_BOOL),
    ONE(is_incomplete, FIELD_BOOL),
    ONE(is_likely, FIELD_BOOL),
    ONE(is_unproven, FIELD_BOOL),
    ONE(floor, FIELD_DOUBLE),
    ONE(basis, STRUCT(ESTIMATE_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct peak
static const struct field PEAK_FIELDS[] = {
    ONE(found, STRUCT(ESTIMATE_FIELDS)),
    ONE(highest, STRUCT(ESTIMATE_FIELDS)),
    ONE(seen, FIELD_DOUBLE),
    ONE(by_order, FIELD_DOUBLE),
    {0},
};
#undef OWNER

#define OWNER struct sampling_rate
static const struct field SAMPLING_RATE_FIELDS[] = {
    ONE(bytes, FIELD_UNSIGNED),
    ONE(calls, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct block_sums
static const struct field BLOCK_SUMS_FIELDS[] = {
    ONE(objects, STRUCT(ESTIMATE_FIELDS)),
    ONE(space, STRUCT(ESTIMATE_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct sampling_info
static const struct field SAMPLING_FIELDS[] = {
    ONE(lowest_rate, FIELD_UNSIGNED),
    ARRAY(coarsest, STRUCT(SAMPLING_RATE_FIELDS)),
    ONE(thinned_to, FIELD_UNSIGNED),
    ONE(is_by_size_alone, FIELD_BOOL),
    ONE(smallest_size, FIELD_UNSIGNED),
    ONE(samples, FIELD_UNSIGNED),
    ONE(live_samples, FIELD_UNSIGNED),
    ONE(has_losses, FIELD_BOOL),
    ONE(unrecorded, STRUCT(BLOCK_SUMS_FIELDS)),
    ONE(untracked, STRUCT(BLOCK_SUMS_FIELDS)),
    ONE(has_unseen_calls, FIELD_BOOL),
    ONE(has_too_many_stacks, FIELD_BOOL),
    ARRAY(has_unseen_frees, FIELD_BOOL),
    ONE(is_too_young, FIELD_BOOL),
    ONE(lacks_errors, FIELD_BOOL),
    ONE(live, STRUCT(BLOCK_SUMS_FIELDS)),
    ONE(peak, STRUCT(PEAK_FIELDS)),
    ARRAY(ceiling, FIELD_DOUBLE),
    {0},
};
#undef OWNER

#define OWNER struct block_count
static const struct field BLOCK_COUNT_FIELDS[] = {
    ONE(blocks, FIELD_UNSIGNED),
    ONE(bytes, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct kind_count
static const struct field KIND_COUNT_FIELDS[] = {
    ONE(name, FIELD_NAME),
    ONE(class, ENUM(KIND_TABLE)),
    ONE(count, STRUCT(BLOCK_COUNT_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct size_count
static const struct field SIZE_COUNT_FIELDS[] = {
    ONE(up_to, FIELD_UNSIGNED),
    ONE(count, STRUCT(BLOCK_COUNT_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct holder
static const struct field HOLDER_FIELDS[] = {
    ONE(name, FIELD_NAME),
    ONE(type, ENUM(ROOT_ALLOCATOR)),
    ONE(count, STRUCT(BLOCK_COUNT_FIELDS)),
    VECTOR(kinds, STRUCT(KIND_COUNT_FIELDS)),
    ONE(build_id, FIELD_NAME_OR_NULL),
    {0},
};
#undef OWNER

#define OWNER struct leak_group
static const struct field LEAK_GROUP_FIELDS[] = {
    ONE(heads, STRUCT(KIND_COUNT_FIELDS)),
    ONE(count, STRUCT(BLOCK_COUNT_FIELDS)),
    VECTOR(members, STRUCT(KIND_COUNT_FIELDS)),
    ONE(is_doubtful, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct leak_findings
static const struct field LEAKS_FIELDS[] = {
    ONE(verdict, ENUM(LEAKS_EXACT)),
    ONE(reason, FIELD_NAME_OR_NULL),
    ONE(passes, FIELD_UNSIGNED),
    ONE(leaked, STRUCT(BLOCK_COUNT_FIELDS)),
    ONE(doubtful, STRUCT(BLOCK_COUNT_FIELDS)),
    VECTOR(groups, STRUCT(LEAK_GROUP_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct sample_finding
static const struct field SAMPLE_FINDING_FIELDS[] = {
    ONE(row, FIELD_UNSIGNED),
    ONE(holder, FIELD_UNSIGNED),
    ONE(signature, FIELD_UNSIGNED),
    ONE(samples, FIELD_UNSIGNED),
    ONE(stands_for, STRUCT(BLOCK_COUNT_FIELDS)),
    ONE(leaked, STRUCT(BLOCK_COUNT_FIELDS)),
    {0},
};
#undef OWNER

/* `paths` is left out: the samples of an inspection hold the same. */
#define OWNER struct heap_findings
static const struct field FINDINGS_FIELDS[] = {
    ONE(total, STRUCT(BLOCK_COUNT_FIELDS)),
    VECTOR(kinds, STRUCT(KIND_COUNT_FIELDS)),
    VECTOR(sizes, STRUCT(SIZE_COUNT_FIELDS)),
    ONE(no_holders_reason, FIELD_NAME_OR_NULL),
    VECTOR(holders, STRUCT(HOLDER_FIELDS)),
    ONE(unreached, STRUCT(BLOCK_COUNT_FIELDS)),
    ONE(leaks, STRUCT(LEAKS_FIELDS)),
    VECTOR(samples, STRUCT(SAMPLE_FINDING_FIELDS)),
    VECTOR(signatures, STRUCT(BLOCK_COUNT_FIELDS)),
    VECTOR(warnings, FIELD_TEXT),
    {0},
};
#undef OWNER

#define OWNER struct memory_growth
static const struct field MEMORY_GROWTH_FIELDS[] = {
    ONE(known, FIELD_BOOL),
    ONE(anonymous, MEMORY_FIGURE),
    ONE(file, MEMORY_FIGURE),
    ONE(shared, MEMORY_FIGURE),
    ONE(swap, MEMORY_FIGURE),
    ONE(mapped, MEMORY_FIGURE),
    ONE(threads, MEMORY_FIGURE),
    {0},
};
#undef OWNER

#define OWNER struct growth_causes
static const struct field GROWTH_CAUSES_FIELDS[] = {
    ONE(known, FIELD_BOOL),
    ONE(total, MEMORY_FIGURE),
    ARRAY(parts, MEMORY_FIGURE),
    ONE(was_walked, FIELD_BOOL),
    ONE(had_run, FIELD_BOOL),
    ONE(replaced_mappings, MEMORY_FIGURE),
    ONE(new_blocks_high, FIELD_SIGNED),
    {0},
};
#undef OWNER

#define OWNER struct memory_account
static const struct field ACCOUNT_FIELDS[] = {
    ONE(was_made, FIELD_BOOL),
    ONE(rss, MEMORY_FIGURE),
    ONE(malloc_in_use, MEMORY_FIGURE),
    ONE(malloc_free, MEMORY_FIGURE),
    ONE(thread_stacks, MEMORY_FIGURE),
    ONE(other_anonymous, MEMORY_FIGURE),
    ONE(files, MEMORY_FIGURE),
    ONE(shared, MEMORY_FIGURE),
    ONE(malloc_allocated, MEMORY_FIGURE),
    ONE(swap, MEMORY_FIGURE),
    ONE(huge_pages, MEMORY_FIGURE),
    ONE(trimmable, MEMORY_FIGURE),
    ONE(blocks, MEMORY_FIGURE),
    ONE(arenas, MEMORY_FIGURE),
    ONE(threads, MEMORY_FIGURE),
    ONE(allocator, ENUM(HEAP_JEMALLOC)),
    ONE(is_partial, FIELD_BOOL),
    ONE(note, FIELD_CHARS),
    {0},
};
#undef OWNER

#define OWNER struct size_change
static const struct field SIZE_CHANGE_FIELDS[] = {
    ONE(size, FIELD_UNSIGNED),
    ONE(at_start, FIELD_UNSIGNED),
    ONE(at_end, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct process_ending
static const struct field ENDING_FIELDS[] = {
    ONE(known, FIELD_BOOL),
    ONE(wait_status, FIELD_SIGNED),
    ONE(by_oom_killer, FIELD_BOOL),
    ONE(by_timeout, FIELD_BOOL),
    ONE(was_given_up, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct crash_details
static const struct field CRASH_FIELDS[] = {
    ONE(abort_message, FIELD_CHARS),
    ONE(function, FIELD_CHARS),
    ONE(resizes, FIELD_BOOL),
    ONE(place, ENUM(CRASH_PLACE_COUNT - 1)),
    ONE(address, FIELD_UNSIGNED),
    ONE(block_address, FIELD_UNSIGNED),
    ONE(block_size, FIELD_UNSIGNED),
    ONE(is_sampled, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct process_info
static const struct field PROCESS_INFO_FIELDS[] = {
    ONE(pid, FIELD_SIGNED),
    ONE(name, FIELD_TEXT),
    ONE(command, FIELD_TEXT),
    ONE(was_profiled, FIELD_BOOL),
    ONE(is_command, FIELD_BOOL),
    ONE(growth, STRUCT(MEMORY_GROWTH_FIELDS)),
    ONE(causes, STRUCT(GROWTH_CAUSES_FIELDS)),
    ONE(memory, STRUCT(ACCOUNT_FIELDS)),
    POINTER(findings, STRUCT(FINDINGS_FIELDS), .is_findings = true),
    VECTOR(sizes, STRUCT(SIZE_CHANGE_FIELDS)),
    ONE(sizes_since, FIELD_UNSIGNED),
    ONE(ending, STRUCT(ENDING_FIELDS)),
    ONE(crashed_thread, FIELD_SIGNED),
    ONE(handler_frames, FIELD_UNSIGNED),
    ONE(has_fault_address, FIELD_BOOL),
    ONE(fault_address, FIELD_UNSIGNED),
    ONE(crash, STRUCT(CRASH_FIELDS)),
    ONE(merged_count, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct thread_info
static const struct field THREAD_INFO_FIELDS[] = {
    ONE(tid, FIELD_SIGNED),
    ONE(own_tid, FIELD_SIGNED),
    ONE(name, FIELD_CHARS),
    ONE(state, ENUM(RUN_STATE_COUNT - 1)),
    ONE(syscall, FIELD_CHARS),
    ONE(awaited_mutex, FIELD_UNSIGNED),
    ONE(mutex_owner, FIELD_SIGNED),
    ONE(owner_place, ENUM(OWNER_PLACE_COUNT - 1)),
    ONE(has_timeout, FIELD_BOOL),
    ONE(is_deadlocked, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct profile_thread
static const struct field THREAD_FIELDS[] = {
    ONE(info, STRUCT(THREAD_INFO_FIELDS)),
    ONE(stack, FIELD_STACK),
    {0},
};
#undef OWNER

#define OWNER struct highest_figure
static const struct field HIGHEST_FIELDS[] = {
    ONE(whole, STRUCT(AMOUNT_FIELDS)),
    ONE(unsuppressed, STRUCT(AMOUNT_FIELDS)),
    ONE(whole_pid, FIELD_SIGNED),
    ONE(unsuppressed_pid, FIELD_SIGNED),
    ONE(of_any_age, FIELD_DOUBLE),
    ONE(sampled, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct profile_process
static const struct field PROCESS_FIELDS[] = {
    ONE(info, STRUCT(PROCESS_INFO_FIELDS)),
    ONE(sampling, STRUCT(SAMPLING_FIELDS)),
    ONE(executable, FIELD_STRING_ID),
    COUNTED(totals, STRUCT(AMOUNT_FIELDS), .count = count_types),
    COUNTED(unsuppressed, STRUCT(AMOUNT_FIELDS), .count = count_types),
    ONE(crash_stack, FIELD_STACK),
    ONE(allocating_stack, FIELD_STACK),
    ONE(freeing_stack, FIELD_STACK),
    VECTOR(threads, STRUCT(THREAD_FIELDS)),
    COUNTED(highest, STRUCT(HIGHEST_FIELDS), .count = count_types),
    {0},
};
#undef OWNER

#define OWNER struct timeline_point
static const struct field TIMELINE_POINT_FIELDS[] = {
    ONE(time, FIELD_UNSIGNED),
    ONE(live_bytes, FIELD_UNSIGNED),
    ONE(anonymous_rss, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct waiting
static const struct field WAITING_FIELDS[] = {
    ONE(permille, FIELD_UNSIGNED, .most = 1000),
    ONE(loader_permille, FIELD_UNSIGNED, .most = 1000),
    ONE(allows_hands_off, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct run_info
static const struct field RUN_FIELDS[] = {
    ONE(breakpoints, FIELD_WORD),
    ONE(fixed_rate, FIELD_UNSIGNED),
    ONE(older_than, FIELD_UNSIGNED),
    ONE(launched, FIELD_BOOL),
    ONE(is_thread_dump, FIELD_BOOL),
    ONE(is_inspection, FIELD_BOOL),
    ONE(is_of_core, FIELD_BOOL),
    ONE(checks_leaks, FIELD_BOOL),
    ONE(has_residency, FIELD_BOOL),
    ONE(has_frees, FIELD_BOOL),
    ONE(has_sizes, FIELD_BOOL),
    ONE(started, FIELD_UNSIGNED),
    ONE(duration, FIELD_UNSIGNED),
    ONE(end_reason, FIELD_CHARS),
    ONE(has_profiled, FIELD_BOOL),
    VECTOR(warnings, FIELD_TEXT),
    VECTOR(timeline, STRUCT(TIMELINE_POINT_FIELDS)),
    ONE(waiting, STRUCT(WAITING_FIELDS)),
    ONE(is_hands_off, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct sample_type
static const struct field SAMPLE_TYPE_FIELDS[] = {
    ONE(name, FIELD_WORD),
    ONE(unit, FIELD_WORD),
    ONE(in_pprof, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct profile_period
static const struct field PERIOD_FIELDS[] = {
    ONE(type, FIELD_STRING_ID),
    ONE(unit, FIELD_STRING_ID),
    ONE(length, FIELD_UNSIGNED),
    {0},
};
#undef OWNER

#define OWNER struct growth_terms
static const struct field GROWTH_TERMS_FIELDS[] = {
    ONE(is_set, FIELD_BOOL),
    ONE(is_percentage, FIELD_BOOL),
    ONE(percent, FIELD_DOUBLE),
    ONE(before, FIELD_DOUBLE),
    {0},
};
#undef OWNER

#define OWNER struct site_change
static const struct field SITE_CHANGE_FIELDS[] = {
    ONE(program, FIELD_STRING_ID),
    ONE(function, FIELD_STRING_ID),
    ONE(file, FIELD_STRING_ID),
    ONE(text, FIELD_STRING_ID),
    ONE(before, FIELD_DOUBLE),
    ONE(after, FIELD_DOUBLE),
    ONE(change, STRUCT(AMOUNT_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct node_change
static const struct field NODE_CHANGE_FIELDS[] = {
    ONE(before, FIELD_SIGNED),
    ONE(after, FIELD_SIGNED),
    ONE(is_proven, FIELD_BOOL),
    {0},
};
#undef OWNER

#define OWNER struct type_change
static const struct field TYPE_CHANGE_FIELDS[] = {
    ONE(is_known, FIELD_BOOL),
    ONE(before, STRUCT(AMOUNT_FIELDS)),
    ONE(after, STRUCT(AMOUNT_FIELDS)),
    ONE(change, STRUCT(AMOUNT_FIELDS)),
    ONE(errors_add, FIELD_BOOL),
    ONE(uncertain, FIELD_DOUBLE),
    ONE(gap, FIELD_STRING_ID),
    VECTOR(grown, STRUCT(SITE_CHANGE_FIELDS)),
    VECTOR(shrunk, STRUCT(SITE_CHANGE_FIELDS)),
    COUNTED(nodes, STRUCT(NODE_CHANGE_FIELDS), .count = count_nodes),
    {0},
};
#undef OWNER

/* The parents come before the types, since they say how many nodes there are. */
#define OWNER struct comparison
static const struct field COMPARISON_FIELDS[] = {
    ONE(path, FIELD_STRING_ID),
    ONE(mismatch, FIELD_STRING_ID),
    VECTOR(warnings, FIELD_TEXT),
    VECTOR(parents, FIELD_UNSIGNED),
    VECTOR(leaves, FIELD_UNSIGNED),
    ARRAY(types, STRUCT(TYPE_CHANGE_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct profile_verdict
static const struct field VERDICT_FIELDS[] = {
    ONE(type, FIELD_UNSIGNED),
    ONE(limit, FIELD_DOUBLE),
    ONE(process, FIELD_SIGNED),
    ONE(found, STRUCT(AMOUNT_FIELDS)),
    ONE(verdict, ENUM(VERDICT_EXCEEDED)),
    ONE(doubt, ENUM(DOUBT_UNREAD)),
    ONE(doubted, FIELD_SIGNED),
    ONE(doubted_high, FIELD_DOUBLE),
    ONE(growth, STRUCT(GROWTH_TERMS_FIELDS)),
    ONE(stated_doubt, FIELD_STRING_ID),
    {0},
};
#undef OWNER

#define OWNER struct profile_suppression
static const struct field SUPPRESSION_FIELDS[] = {
    ONE(pattern, FIELD_STRING_ID),
    ONE(first_match, FIELD_STRING_ID),
    ONE(stacks, FIELD_UNSIGNED),
    ARRAY(values, FIELD_SIGNED),
    {0},
};
#undef OWNER

#define OWNER struct held_site
static const struct field HELD_SITE_FIELDS[] = {
    ONE(function, FIELD_STRING_ID),
    ONE(location, FIELD_STRING_ID),
    ONE(process, FIELD_UNSIGNED),
    ONE(holder, FIELD_STRING_ID),
    ONE(held_bytes, FIELD_UNSIGNED),
    ONE(inferred, STRUCT(BLOCK_COUNT_FIELDS)),
    {0},
};
#undef OWNER

#define OWNER struct trend_point
static const struct field TREND_POINT_FIELDS[] = {
    ONE(time, FIELD_UNSIGNED),
    ONE(bytes, FIELD_DOUBLE),
    {0},
};
#undef OWNER

#define OWNER struct site_trend
static const struct field TREND_FIELDS[] = {
    ONE(site, FIELD_STRING_ID),
    ONE(sample, FIELD_UNSIGNED),
    ONE(mark, ENUM(TREND_TURNOVER)),
    ONE(rate, FIELD_DOUBLE),
    ONE(live, FIELD_DOUBLE),
    ONE(growth, FIELD_DOUBLE),
    ONE(replaced, FIELD_DOUBLE),
    ONE(carried, FIELD_DOUBLE),
    ONE(doubtful, FIELD_DOUBLE),
    ONE(resident_share, FIELD_DOUBLE),
    VECTOR(series, STRUCT(TREND_POINT_FIELDS)),
    {0},
};
#undef OWNER

/* The types come first, since they say how many totals there are. */
#define OWNER struct profile
static const struct field PROFILE_FIELDS[] = {
    VECTOR(types, STRUCT(SAMPLE_TYPE_FIELDS)),
    ONE(default_type, FIELD_UNSIGNED),
    VECTOR(skip_patterns, FIELD_STRING_ID),
    ONE(period, STRUCT(PERIOD_FIELDS)),
    ONE(run, STRUCT(RUN_FIELDS)),
    ONE(sampling, STRUCT(SAMPLING_FIELDS)),
    VECTOR(processes, STRUCT(PROCESS_FIELDS)),
    COUNTED(totals, STRUCT(AMOUNT_FIELDS), .count = count_types),
    ONE(peak, STRUCT(AMOUNT_FIELDS)),
    VECTOR(verdicts, STRUCT(VERDICT_FIELDS)),
    VECTOR(suppressions, STRUCT(SUPPRESSION_FIELDS)),
    VECTOR(held_sites, STRUCT(HELD_SITE_FIELDS)),
    VECTOR(trends, STRUCT(TREND_FIELDS)),
    POINTER(comparison, STRUCT(COMPARISON_FIELDS)),
    VECTOR(hints, FIELD_STRING_ID),
    {0},
};
#undef OWNER
/* clang-format on */

Facts__Profile *pprof_facts_pack(const struct profile *profile)
{
    return (Facts__Profile *)fields_pack(profile, PROFILE_FIELDS, &facts__profile__descriptor,
                                         profile);
}

int pprof_facts_read(struct reading *reading, const Facts__Profile *facts)
{
    return fields_unpack(reading, PROFILE_FIELDS, &facts->base, reading->profile);
}
