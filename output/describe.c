#include "output/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct profile_place describe_next(const struct profile *profile,
                                   const struct profile_sample *sample, struct profile_place place)
{
    if (place.line + 1 < profile_location(profile, sample->locations[place.frame])->line_count)
        return (struct profile_place){place.frame, place.line + 1};
    return (struct profile_place){place.frame + 1, 0};
}

static const char *file_of(const struct profile *profile, const struct profile_location *location)
{
    return basename(profile_string(profile, profile_mapping(profile, location->mapping)->file));
}

char *describe_name(const struct profile *profile, const struct profile_sample *sample,
                    struct profile_place place)
{
    const struct profile_location *location =
        profile_location(profile, sample->locations[place.frame]);
    if (location->line_count)
        return xstring(profile_string(
            profile, profile_function(profile, location->lines[place.line].function)->name));
    if (!location->mapping)
        return xformat("0x%" PRIx64, location->address);
    const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
    return xformat("%s+0x%" PRIx64, file_of(profile, location),
                   location->address - mapping->code.start + mapping->file_offset);
}

char *describe_place(const struct profile *profile, const struct profile_sample *sample,
                     struct profile_place place)
{
    const struct profile_location *location =
        profile_location(profile, sample->locations[place.frame]);
    if (!location->line_count)
        return describe_name(profile, sample, place);
    struct profile_line line = location->lines[place.line];
    const struct profile_function *function = profile_function(profile, line.function);
    const char *name = profile_string(profile, function->name);
    if (function->file && line.line)
        return xformat("%s (%s:%" PRIu32 ")", name, profile_string(profile, function->file),
                       line.line);
    return location->mapping ? xformat("%s (%s)", name, file_of(profile, location)) : xstring(name);
}

struct units_text describe_value(const struct profile *profile, size_t type, double value)
{
    struct units_text count;
    snprintf(count.text, sizeof count.text, "%.0f", value);
    return profile_is_in_bytes(profile, type) ? units_size(value) : count;
}

struct units_text describe_margin(const struct profile *profile, size_t type, double margin)
{
    struct units_text text;
    if (margin > 0)
        snprintf(text.text, sizeof text.text, "+/- %.20s",
                 describe_value(profile, type, margin).text);
    else
        snprintf(text.text, sizeof text.text, "%s", profile->facts.has_losses ? "lossy" : "exact");
    return text;
}

struct units_text describe_peak_margin(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    if (facts->processes.count > 1 && facts->peak.margin == 0)
        return (struct units_text){"roughly"};
    return describe_margin(profile, PROFILE_MAX_TYPES - 1, facts->peak.margin);
}

char *describe_crash(const struct profile *profile, const struct profile_process *process)
{
    char address[64] = "";
    if (process->has_fault_address)
        snprintf(address, sizeof address, ", on a fault at address 0x%" PRIx64,
                 process->fault_address);
    return xformat("%d (%s) %s%s. Its thread %d was in:", process->pid,
                   profile_string(profile, process->name), profile_string(profile, process->ending),
                   address, process->crashed_thread);
}

char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict)
{
    size_t type = verdict->type;
    const struct profile_process *process =
        verdict->process < 0 ? NULL : &profile->facts.processes.items[verdict->process];
    char *whose = process ? xformat("%d (%s)", process->pid, profile_string(profile, process->name))
                          : xstring("all processes together");
    double excess = verdict->found.value - verdict->limit;
    char *text = xformat(
        "%s of %s is %s (%s), %s %s the budget of %s%s",
        profile_string(profile, profile->types[type].name), whose,
        describe_value(profile, type, verdict->found.value).text,
        (process ? describe_margin(profile, type, verdict->found.margin)
                 : describe_peak_margin(profile))
            .text,
        describe_value(profile, type, excess > 0 ? excess : verdict->limit - verdict->found.value)
            .text,
        excess > 0 ? "over" : "under", describe_value(profile, type, verdict->limit).text,
        excess > 0 && !verdict->exceeded ? ", but within the error: give a lower --rate to be sure"
                                         : "");
    free(whose);
    return text;
}

size_t describe_largest(const struct profile *profile, const struct profile_sample **largest,
                        size_t most)
{
    size_t count = 0, type = profile->default_type;
    VEC_EACH (sample, &profile->samples) {
        if (sample->values[type] <= 0 ||
            (count == most && sample->values[type] <= largest[most - 1]->values[type]))
            continue;
        size_t at = count < most ? count++ : most - 1;
        for (; at > 0 && largest[at - 1]->values[type] < sample->values[type]; at--)
            largest[at] = largest[at - 1];
        largest[at] = sample;
    }
    return count;
}
