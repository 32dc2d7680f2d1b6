#include "output/formats/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "output/describe.h"
#include "output/formats/formats.h"

/* Fields may be added within a version, and never change their meaning. */
#define VERSION 1
#define STACKS_SHOWN 20

static json_t *whole(double value)
{
    return json_integer(value < 0x1p63 ? (json_int_t)ceil(value) : INT64_MAX);
}

static json_t *unless_negative(int value)
{
    return value < 0 ? json_null() : json_integer(value);
}

static json_t *text_or_null(const struct profile *profile, string_id id)
{
    return id ? json_string(profile_string(profile, id)) : json_null();
}

/* As text, since not every reader has 64-bit integers. */
static json_t *address_of(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static const char *type_name(const struct profile *profile, size_t type)
{
    return profile_string(profile, profile->types[type].name);
}

static json_t *amount_of(struct profile_amount amount)
{
    return json_pack("{s:o, s:o}", "value", whole(amount.value), "error", whole(amount.margin));
}

static json_t *totals_of(const struct profile *profile, const struct profile_amount *amounts)
{
    json_t *totals = json_object();
    for (size_t type = 0; type < profile->type_count; type++)
        json_object_set_new(totals, type_name(profile, type), amount_of(amounts[type]));
    return totals;
}

static json_t *stack_of(const struct profile *profile, const struct profile_sample *sample)
{
    json_t *frames = json_array();
    SAMPLE_EACH_PLACE (place, profile, sample) {
        const struct profile_location *location =
            profile_location(profile, sample->locations[place.frame]);
        struct profile_line line =
            location->line_count ? location->lines[place.line] : (struct profile_line){0};
        struct profile_function function = line.function ? *profile_function(profile, line.function)
                                                         : (struct profile_function){0};
        string_id module =
            location->mapping ? profile_mapping(profile, location->mapping)->file : 0;
        json_array_append_new(frames, json_pack("{s:o, s:o, s:o, s:o, s:o}", "function",
                                                text_or_null(profile, function.name), "file",
                                                text_or_null(profile, function.file), "line",
                                                line.line ? json_integer(line.line) : json_null(),
                                                "module", text_or_null(profile, module), "address",
                                                address_of(location->address)));
    }
    return frames;
}

static json_t *crash_of(const struct profile *profile, const struct profile_process *process)
{
    if (!process->crashed_thread)
        return json_null();
    return json_pack("{s:i, s:o, s:o}", "thread", process->crashed_thread, "fault_address",
                     process->has_fault_address ? address_of(process->fault_address) : json_null(),
                     "stack", stack_of(profile, &process->crash_stack));
}

static json_t *processes_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (process, &profile->facts.processes) {
        json_t *ending =
            json_pack("{s:s, s:o, s:o, s:b}", "text", profile_string(profile, process->ending),
                      "exit_status", unless_negative(process->exit_status), "signal",
                      unless_negative(process->signal), "oom_kill", process->by_oom_killer);
        json_array_append_new(all,
                              json_pack("{s:i, s:s, s:s, s:o, s:o, s:o}", "pid", process->pid,
                                        "name", profile_string(profile, process->name), "command",
                                        profile_string(profile, process->command), "ending", ending,
                                        "totals", totals_of(profile, process->totals), "crash",
                                        crash_of(profile, process)));
    }
    return all;
}

static json_t *budgets_of(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (verdict, &profile->facts.verdicts) {
        int pid = verdict->process < 0 ? -1 : profile->facts.processes.items[verdict->process].pid;
        json_array_append_new(
            all, json_pack("{s:s, s:o, s:o, s:o, s:b}", "type", type_name(profile, verdict->type),
                           "limit", whole(verdict->limit), "pid", unless_negative(pid), "found",
                           amount_of(verdict->found), "exceeded", verdict->exceeded));
    }
    return all;
}

static json_t *largest_of(const struct profile *profile)
{
    const struct profile_sample *largest[STACKS_SHOWN];
    size_t count = describe_largest(profile, largest, STACKS_SHOWN);
    json_t *all = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *values = json_object();
        for (size_t type = 0; type < profile->type_count; type++)
            json_object_set_new(values, type_name(profile, type),
                                json_integer(largest[i]->values[type]));
        json_array_append_new(all,
                              json_pack("{s:i, s:I, s:o, s:o}", "pid",
                                        profile->facts.processes.items[largest[i]->process].pid,
                                        "block_size", (json_int_t)largest[i]->block_size, "values",
                                        values, "stack", stack_of(profile, largest[i])));
    }
    return all;
}

static json_t *quality_of(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    json_t *warnings = json_array();
    VEC_EACH (warning, &facts->warnings)
        json_array_append_new(warnings, json_string(profile_string(profile, *warning)));
    bool exact = !facts->has_losses && facts->totals[profile->type_count - 1].margin == 0;
    return json_pack("{s:b, s:b, s:I, s:I, s:I, s:f, s:f, s:o}", "exact", exact, "lost",
                     facts->has_losses, "samples", (json_int_t)facts->samples, "lowest_rate",
                     (json_int_t)facts->lowest_rate, "highest_rate",
                     (json_int_t)facts->highest_rate, "complete_stacks", facts->complete_stacks,
                     "named_frames", facts->named_frames, "warnings", warnings);
}

json_t *json_report(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    json_t *report = json_pack(
        "{s:s, s:i, s:I, s:f, s:s, s:s}", "format", "cmemprof-attach", "version", VERSION,
        "started_unix", (json_int_t)(profile->time / SECOND), "duration_seconds",
        (double)facts->duration / SECOND, "ending", profile_string(profile, facts->ending), "type",
        type_name(profile, profile->default_type));
    json_object_set_new(report, "totals", totals_of(profile, facts->totals));
    json_object_set_new(report, "peak_of_all", amount_of(facts->peak));
    json_object_set_new(report, "quality", quality_of(profile));
    json_object_set_new(report, "budgets", budgets_of(profile));
    json_object_set_new(report, "processes", processes_of(profile));
    json_object_set_new(report, "top_stacks", largest_of(profile));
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
