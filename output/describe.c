#include "output/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *file_of(const struct profile *profile, const struct profile_location *location)
{
    return basename(profile_string(profile, profile_mapping(profile, location->mapping)->file));
}

char *describe_function(const struct profile *profile, const struct profile_stack *stack,
                        struct profile_call call)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    if (location->line_count)
        return xstring(profile_string(
            profile, profile_function(profile, location->lines[call.line].function)->name));
    if (!location->mapping)
        return xformat("0x%" PRIx64, location->address);
    const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
    return xformat("%s+0x%" PRIx64, file_of(profile, location),
                   location->address - mapping->code.start + mapping->file_offset);
}

char *describe_call(const struct profile *profile, const struct profile_stack *stack,
                    struct profile_call call)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    if (!location->line_count)
        return describe_function(profile, stack, call);
    struct profile_line line = location->lines[call.line];
    const struct profile_function *function = profile_function(profile, line.function);
    const char *name = profile_string(profile, function->name);
    if (function->file && line.line)
        return xformat("%s (%s:%" PRIu32 ")", name, profile_string(profile, function->file),
                       line.line);
    return location->mapping ? xformat("%s (%s)", name, file_of(profile, location)) : xstring(name);
}

struct units_text describe_value(const struct sample_type *type, double value)
{
    struct units_text count;
    snprintf(count.text, sizeof count.text, "%.0f", value);
    return sample_type_is_in_bytes(type) ? units_size(value) : count;
}

struct units_text describe_error(const struct profile *profile, const struct sample_type *type,
                                 struct estimate estimate)
{
    struct units_text text;
    if (estimate.variance > 0)
        snprintf(text.text, sizeof text.text, "+/- %.20s",
                 describe_value(type, estimate_margin(estimate)).text);
    else
        snprintf(text.text, sizeof text.text, "%s",
                 profile->sampling.has_losses ? "lossy" : "exact");
    return text;
}

struct units_text describe_peak_error(const struct profile *profile)
{
    if (profile->processes.count > 1 && profile->peak.variance == 0)
        return (struct units_text){"roughly"};
    return describe_error(profile, &SAMPLE_TYPES[PEAK_SPACE], profile->peak);
}

char *describe_crash(const struct process_info *process)
{
    char address[64] = "";
    if (process->has_fault_address)
        snprintf(address, sizeof address, ", on a fault at address 0x%" PRIx64,
                 process->fault_address);
    return xformat("%d (%s) %s%s. Its thread %d was in:", process->pid, process->name,
                   process_ending_text(process->ending).text, address, process->crashed_thread);
}

char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict)
{
    const struct sample_type *type = profile_type(profile, verdict->type);
    const struct process_info *process =
        verdict->process == ALL_PROCESSES ? NULL : &profile->processes.items[verdict->process].info;
    char *whose = process ? xformat("%d (%s)", process->pid, process->name)
                          : xstring("all processes together");
    struct units_text error =
        process ? describe_error(profile, type, verdict->found) : describe_peak_error(profile);
    double excess = verdict->found.value - verdict->limit;
    char *text = xformat("%s of %s is %s (%s), %s %s the budget of %s%s", type->name, whose,
                         describe_value(type, verdict->found.value).text, error.text,
                         describe_value(type, fabs(excess)).text, excess > 0 ? "over" : "under",
                         describe_value(type, verdict->limit).text,
                         excess > 0 && !verdict->exceeded
                             ? ", but within the error: give a lower --rate to be sure"
                             : "");
    free(whose);
    return text;
}
