#include "output/formats/json.h"

#include <errno.h>

#include "base/clock.h"
#include "output/describe.h"
#include "output/formats/formats.h"
#include "output/formats/json_amount.h"
#include "output/formats/json_comparison.h"
#include "output/formats/json_crash.h"
#include "output/formats/json_frames.h"
#include "output/formats/json_growth.h"
#include "output/formats/json_heap.h"
#include "output/formats/json_stacks.h"
#include "output/formats/json_threads.h"
#include "output/formats/json_trends.h"
#include "output/incidents.h"
#include "output/largest.h"
#include "output/stack_coverage.h"

/* Within a version, fields may be added, but existing ones never change. */
#define VERSION 1
#define STACKS_SHOWN 20

static json_t *unless_negative(int value)
{
    return value < 0 ? json_null() : json_integer(value);
}

static json_t *totals_of(const struct profile *profile, const struct amount *amounts)
{
    json_t *totals = json_object();
    for (size_t type = 0; type < profile->types.count; type++)
        json_object_set_new(totals, profile_type(profile, type)->name, json_amount(amounts[type]));
    return totals;
}

static json_t *stack_or_null(const struct profile *profile, const struct profile_stack *stack)
{
    return stack->depth ? json_stack(profile, stack) : json_null();
}

static json_t *crash_of(const struct profile *profile, const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    if (!info->crashed_thread)
        return json_null();
    json_t *crash =
        json_pack("{s:i, s:o, s:o}", "thread", info->crashed_thread, "fault_address",
                  info->has_fault_address ? json_address(info->fault_address) : json_null(),
                  "stack", json_stack(profile, &process->crash_stack));
    json_crash_add_details(crash, &info->crash);
    json_object_set_new(crash, "allocating_stack",
                        stack_or_null(profile, &process->allocating_stack));
    json_object_set_new(crash, "freeing_stack", stack_or_null(profile, &process->freeing_stack));
    return crash;
}

static json_t *incident_json(const struct profile *profile, const struct profile_process *process)
{
    enum incident incident = incident_of(&process->info);
    if (!incident)
        return json_null();
    struct incident_place place = incident_place(profile, process);
    char *text = incident_summarize(profile, process);
    json_t *result =
        json_pack("{s:s, s:b, s:s, s:o}", "kind", incident_name(incident), "failure",
                  incident_is_failure(profile, process), "text", text, "frame",
                  place.stack ? json_call(profile, place.stack, place.call) : json_null());
    free(text);
    return result;
}

static json_t *ending_of(struct process_ending ending)
{
    return json_pack("{s:s, s:o, s:o, s:b, s:b}", "text", process_ending_text(ending).text,
                     "exit_status", unless_negative(process_ending_exit_status(ending)), "signal",
                     unless_negative(process_ending_signal(ending)), "oom_kill",
                     ending.by_oom_killer, "timeout", ending.by_timeout);
}

static json_t *processes_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (process, &profile->processes) {
        const struct process_info *info = &process->info;
        if (info->merged_count)
            continue;
        json_t *one =
            json_pack("{s:i, s:s, s:s, s:o, s:o, s:o, s:o}", "pid", info->pid, "name", info->name,
                      "command", info->command, "ending", ending_of(info->ending), "totals",
                      totals_of(profile, process->totals), "crash", crash_of(profile, process),
                      "memory", json_account(&info->memory));
        json_object_set_new(one, "growth", json_growth(&info->causes));
        json_object_set_new(one, "incident", incident_json(profile, process));
        json_object_set_new(one, "threads", json_thread_stacks(profile, process));
        json_object_set_new(one, "deadlocks", json_deadlocks(process));
        if (info->findings)
            json_object_set_new(one, "heap", json_findings(info->findings));
        json_array_append_new(all, one);
    }
    return all;
}

static json_t *highest_of(const struct profile *profile, const struct profile_process *group)
{
    json_t *all = json_object();
    for (size_t type = 0; type < profile->types.count; type++)
        json_object_set_new(all, profile_type(profile, type)->name,
                            json_pack("{s:i, s:o}", "pid", group->highest[type].whole_pid, "found",
                                      json_amount(group->highest[type].whole)));
    return all;
}

static json_t *merged_processes_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (group, &profile->processes) {
        const struct process_info *info = &group->info;
        if (info->merged_count)
            json_array_append_new(all, json_pack("{s:I, s:s, s:o, s:o, s:o}", "count",
                                                 (json_int_t)info->merged_count, "name", info->name,
                                                 "ending", ending_of(info->ending), "totals",
                                                 totals_of(profile, group->totals), "highest",
                                                 highest_of(profile, group)));
    }
    return all;
}

/* -1 for all processes together. */
static int pid_of(const struct profile *profile, const struct profile_verdict *verdict)
{
    if (verdict->process == ALL_PROCESSES)
        return -1;
    const struct profile_process *process = &profile->processes.items[verdict->process];
    return process->highest ? process->highest[verdict->type].unsuppressed_pid : process->info.pid;
}

static json_t *budgets_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (verdict, &profile->verdicts) {
        int pid = pid_of(profile, verdict);
        json_array_append_new(all,
                              json_pack("{s:s, s:o, s:o, s:o, s:b, s:s, s:o}", "type",
                                        profile_type(profile, verdict->type)->name, "limit",
                                        json_whole(verdict->limit), "pid", unless_negative(pid),
                                        "found", json_amount(verdict->found), "exceeded",
                                        verdict->verdict == VERDICT_EXCEEDED, "verdict",
                                        describe_verdict_name(verdict->verdict), "growth",
                                        json_growth_terms(verdict)));
    }
    return all;
}

static json_t *largest_of(const struct profile *profile)
{
    struct merged_stack largest[STACKS_SHOWN];
    size_t count = profile_largest_stacks(profile, largest, STACKS_SHOWN);
    json_t *all = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct profile_sample *sample = largest[i].sample;
        json_t *values = json_object();
        for (size_t type = 0; type < profile->types.count; type++)
            json_object_set_new(values, profile_type(profile, type)->name,
                                json_integer(largest[i].values[type]));
        json_array_append_new(all, json_pack("{s:i, s:I, s:o, s:o}", "pid",
                                             profile->processes.items[sample->process].info.pid,
                                             "block_size", (json_int_t)sample->block_size, "values",
                                             values, "stack", json_stack(profile, &sample->stack)));
    }
    return all;
}

static json_t *most_resident_of(const struct profile *profile)
{
    struct profile by_residency = *profile;
    by_residency.default_type = profile_find_type(profile, RESIDENT_SPACE);
    return by_residency.default_type == NO_TYPE ? json_array() : largest_of(&by_residency);
}

static json_t *suppressions_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (suppression, &profile->suppressions) {
        json_t *values = json_object();
        for (size_t type = 0; type < profile->types.count; type++)
            json_object_set_new(values, profile_type(profile, type)->name,
                                json_integer(suppression->values[type]));
        json_array_append_new(all,
                              json_pack("{s:s, s:I, s:o}", "pattern",
                                        profile_string(profile, suppression->pattern), "stacks",
                                        (json_int_t)suppression->stacks, "values", values));
    }
    return all;
}

/* RESIDENT_SPACE has no say: it is measured, whatever the rate. */
static bool is_exact(const struct profile *profile)
{
    bool exact = amount_is_exact(profile->peak);
    for (size_t type = 0; type < profile->types.count; type++)
        exact &= type == profile_find_type(profile, RESIDENT_SPACE) ||
                 amount_is_exact(profile->totals[type]);
    return exact;
}

static json_t *quality_of(const struct profile *profile)
{
    const struct sampling_info *sampling = &profile->sampling;
    json_t *warnings = json_array();
    VEC_EACH (warning, &profile->run.warnings)
        json_array_append_new(warnings, json_string(*warning));
    struct stack_coverage coverage = stack_coverage_measure(profile);
    json_t *quality =
        json_pack("{s:b, s:b, s:I, s:I, s:I, s:f, s:f, s:o, s:b}", "exact", is_exact(profile),
                  "lost", sampling->has_losses, "samples", (json_int_t)sampling->samples,
                  "lowest_rate", (json_int_t)max_u64(sampling->lowest_rate, 1), "highest_rate",
                  (json_int_t)sampling_coarsest_rate(sampling, SAMPLE_CUMULATIVE),
                  "complete_stacks", coverage.complete_stacks, "named_frames",
                  coverage.named_frames, "warnings", warnings, "incomplete",
                  profile_total(profile, INUSE_SPACE).is_incomplete || sampling->has_unseen_calls);
    stack_coverage_release(&coverage);
    if (profile->run.waiting.permille)
        json_object_set_new(quality, "waiting_share",
                            json_real(profile->run.waiting.permille / 1000.0));
    return quality;
}

static json_t *json_report(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    json_t *report =
        json_pack("{s:s, s:i, s:I, s:f, s:s, s:s}", "format", "cmemprof-attach", "version", VERSION,
                  "started_unix", (json_int_t)(run->started / SECOND), "duration_seconds",
                  (double)run->duration / SECOND, "ending", run->end_reason, "type",
                  profile_type(profile, profile->default_type)->name);
    json_object_set_new(report, "totals", totals_of(profile, profile->totals));
    json_object_set_new(report, "peak_of_all",
                        run->is_inspection || run->is_thread_dump ? json_null()
                                                                  : json_amount(profile->peak));
    json_object_set_new(report, "quality", quality_of(profile));
    json_object_set_new(report, "budgets", budgets_of(profile));
    json_object_set_new(report, "processes", processes_of(profile));
    json_object_set_new(report, "top_stacks", largest_of(profile));
    json_object_set_new(report, "held_sites", json_held_sites(profile));
    json_object_set_new(report, "suppressions", suppressions_of(profile));
    json_object_set_new(report, "top_resident_stacks", most_resident_of(profile));
    json_object_set_new(report, "trends", json_trends(profile));
    json_object_set_new(report, "threads", json_threads(profile));
    json_object_set_new(report, "comparison", json_comparison(profile));
    json_object_set_new(report, "merged_processes", merged_processes_of(profile));
    return report;
}

static int append_part(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

int json_append(struct buffer *out, json_t *value, size_t flags, struct failure *why)
{
    int result = json_dump_callback(value, append_part, out, flags | JSON_REAL_PRECISION(9));
    json_decref(value);
    buffer_append(out, "\n", 1);
    return result < 0 ? fail(why, ENOMEM, "cannot encode the profile as JSON") : 0;
}

int json_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    return json_append(out, json_report(profile), JSON_INDENT(2), why);
}
