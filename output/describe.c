#include "output/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Bounds are given as a range if one is this many times as far from the value as the other. */
#define LOPSIDED 1.5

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
    if (strcmp(type->unit, "nanoseconds") == 0 && value >= 0 && value < 0x1p63)
        return units_duration((uint64_t)value);
    struct units_text count;
    snprintf(count.text, sizeof count.text, "%.0f", value);
    return sample_type_is_in_bytes(type) ? units_size(value) : count;
}

struct units_text describe_change(const struct sample_type *type, double change)
{
    struct units_text result;
    snprintf(result.text, sizeof result.text, "%s%.30s", change > 0 ? "+" : "",
             describe_value(type, change).text);
    return result;
}

struct units_text describe_count(uint64_t count)
{
    struct units_text result;
    unsigned thousands = count / 1000 % 1000, ones = count % 1000;
    if (count >= 1000000)
        snprintf(result.text, sizeof result.text, "%.1fM", (double)count / 1e6);
    else if (thousands)
        snprintf(result.text, sizeof result.text, "%u,%03u", thousands, ones);
    else
        snprintf(result.text, sizeof result.text, "%u", ones);
    return result;
}

struct units_text describe_blocks(uint64_t count)
{
    struct units_text result;
    snprintf(result.text, sizeof result.text, "%.20s block%s", describe_count(count).text,
             count == 1 ? "" : "s");
    return result;
}

struct bounds_text describe_bounds(const struct sample_type *type, struct amount amount)
{
    struct bounds_text result;
    if (!amount_is_sampled(amount)) {
        snprintf(result.text, sizeof result.text, "%s",
                 amount.is_unproven     ? "error unknown"
                 : amount.is_incomplete ? "incomplete"
                 : amount.is_lossy      ? "lossy"
                 : amount.is_likely     ? "likely"
                                        : "exact");
        return result;
    }
    const char *caveat = amount.is_incomplete ? ", incomplete"
                         : amount.is_unproven ? ", inferred"
                                              : "";
    struct units_text low = describe_value(type, amount.low),
                      high = describe_value(type, amount.high);
    double error = amount_error(amount), nearer = amount.high - amount.low - error;
    if (error > LOPSIDED * nearer && strcmp(low.text, high.text) != 0)
        snprintf(result.text, sizeof result.text, "%s to %s%s", low.text, high.text, caveat);
    else
        snprintf(result.text, sizeof result.text, "+/- %s%s",
                 describe_value(type, ceil(error)).text, caveat);
    return result;
}

struct bounds_text describe_peak_bounds(const struct profile *profile)
{
    return describe_bounds(&SAMPLE_TYPES[PEAK_SPACE], profile->peak);
}

const char *describe_verdict_name(enum verdict verdict)
{
    static const char *const NAMES[] = {
        [VERDICT_KEPT] = "kept",
        [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_EXCEEDED] = "exceeded",
    };
    return NAMES[verdict];
}

static void put_suppressed_values(struct buffer *out, const struct profile *profile,
                                  const struct profile_suppression *suppression)
{
    static const enum sample_type_id SHOWN[] = {LEAKED_SPACE, INUSE_SPACE, ALLOC_SPACE};
    const char *separator = ":";
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++) {
        size_t type = profile_find_type(profile, SHOWN[i]);
        if (type == NO_TYPE)
            continue;
        buffer_printf(out, "%s %s %s", separator,
                      units_size((double)suppression->values[type]).text,
                      profile_type(profile, type)->title);
        separator = ",";
    }
}

void describe_suppressions(struct buffer *out, const struct profile *profile)
{
    VEC_EACH (suppression, &profile->suppressions) {
        buffer_printf(out, "Suppression '%s' matched ",
                      profile_string(profile, suppression->pattern));
        if (!suppression->stacks) {
            buffer_printf(out, "nothing.\n");
            continue;
        }
        buffer_printf(out, "%s %s%s (%s%s)", describe_count(suppression->stacks).text,
                      profile->run.is_inspection ? "path" : "stack",
                      suppression->stacks == 1 ? "" : "s", suppression->stacks == 1 ? "" : "first ",
                      profile_string(profile, suppression->first_match));
        put_suppressed_values(out, profile, suppression);
        buffer_printf(out, ".\n");
    }
}

char *describe_total(const struct profile *profile, size_t type)
{
    const struct sample_type *shown = profile_type(profile, type);
    struct amount total = profile->totals[type];
    if (shown->kind != SAMPLE_PEAK || profile->processes.count <= 1)
        return xformat("%s (%s)", describe_value(shown, total.value).text,
                       describe_bounds(shown, total).text);
    return xformat("%s (%s) in all processes together; their own peaks add up to %s",
                   describe_value(shown, profile->peak.value).text,
                   describe_peak_bounds(profile).text, describe_value(shown, total.value).text);
}

const char *describe_arguments(const struct process_info *process)
{
    const char *slash = memrchr(process->command, '/', strcspn(process->command, " "));
    return slash && slash[1] ? slash + 1 : process->command;
}

char *describe_command(const struct process_info *process)
{
    enum {
        LONGEST = 160
    };
    const char *text = describe_arguments(process);
    size_t length = strnlen(text, LONGEST);
    while (length && (text[length] & 0xc0) == 0x80) /* inside a UTF-8 sequence */
        length--;
    const char *cut = text[length] ? "..." : "";
    if (!process->pid) /* Go's files have none */
        return xformat("%.*s%s", (int)length, text, cut);
    return xformat("%d (%.*s%s)", process->pid, (int)length, text, cut);
}

static void put_repeats(struct buffer *out, size_t *repeats)
{
    if (*repeats)
        buffer_printf(out, "    (and the same call %zu more time%s)\n", *repeats,
                      *repeats == 1 ? "" : "s");
    *repeats = 0;
}

void describe_stack(struct buffer *out, const struct profile *profile,
                    const struct profile_stack *stack, size_t limit)
{
    size_t frames = 0, repeats = 0;
    char *last = NULL;
    STACK_EACH_CALL (call, profile, stack) {
        char *text = frames < limit ? describe_call(profile, stack, call) : NULL;
        if (limit != SIZE_MAX && text && last && strcmp(text, last) == 0) {
            repeats++;
        } else {
            put_repeats(out, &repeats);
            frames++;
            if (text)
                buffer_printf(out, "    %s\n", text);
        }
        free(last);
        last = text;
    }
    free(last);
    put_repeats(out, &repeats);
    if (frames > limit)
        buffer_printf(out, "    and %zu more frames\n", frames - limit);
}

char *describe_process(const struct profile *profile, int index)
{
    if (index == ALL_PROCESSES)
        return xstring("all processes together");
    const struct process_info *process = &profile->processes.items[index].info;
    return process->pid ? xformat("%d (%s)", process->pid, process->name)
                        : xstring(process->merged_count ? process->command : process->name);
}

char *describe_judged_process(const struct profile *profile, int index, size_t type)
{
    if (index == ALL_PROCESSES || !profile->processes.items[index].highest)
        return describe_process(profile, index);
    const struct profile_process *group = &profile->processes.items[index];
    pid_t pid = group->highest[type].unsuppressed_pid;
    return pid ? xformat("%d (%s, the highest of %u merged)", pid, group->info.name,
                         group->info.merged_count)
               : xformat("the highest in the %s", group->info.command);
}

char *describe_merging(const struct profile *profile)
{
    size_t merged = profile_count_merged(profile);
    return merged ? xformat("%zu of the %zu processes were merged by program after they had ended.",
                            merged, profile_count_processes(profile))
                  : NULL;
}

static const char *gap_of(const struct profile *profile, const struct profile_verdict *verdict)
{
    const struct process_info *process = &profile->processes.items[verdict->doubted].info;
    return profile_type(profile, verdict->type)->is_of_leaks ? process_leaks_gap(process)
                                                             : process_census_gap(process);
}

static char *describe_doubt(const struct profile *profile, const struct profile_verdict *verdict)
{
    bool is_other = verdict->doubted != verdict->process;
    char *whose = is_other ? describe_process(profile, verdict->doubted) : xstring("it");
    const char *remedy = sampling_coarsest_rate(&profile->sampling, SAMPLE_PEAK) > 1
                             ? ": give a lower --rate to be sure"
                             : "";
    char *text = NULL;
    switch (verdict->doubt) {
    case DOUBT_NONE:
        text = xstring("");
        break;
    case DOUBT_STATED:
        text = xformat(", but %s", profile_string(profile, verdict->stated_doubt));
        break;
    case DOUBT_ORDER:
        text = xformat(", but the peak of all processes together may be from %s to %s: they are "
                       "read in turn, so it is not known which of their brief peaks overlapped%s",
                       units_size(profile->peak.low).text, units_size(profile->peak.high).text,
                       remedy[0] ? "; a lower --rate would remove only the error of sampling" : "");
        break;
    case DOUBT_TOO_YOUNG:
        text = xformat(", but %s ran for less than --older-than, so none of its blocks could "
                       "count, and they may be over the budget",
                       whose);
        break;
    case DOUBT_UNSEEN_FREES:
        text = xformat(", but %s may have freed blocks unseen", whose);
        break;
    case DOUBT_BOUNDS:
        text = is_other ? xformat(", but %s may have up to %s%s", whose,
                                  describe_value(profile_type(profile, verdict->type),
                                                 verdict->doubted_high)
                                      .text,
                                  remedy)
                        : xformat(", but within the error%s", remedy);
        break;
    case DOUBT_SUPPRESSED_PEAK:
        text = xformat(", but %s held up to %s with the suppressed stacks, and the others may have "
                       "had their peak at another moment",
                       whose, units_size(verdict->doubted_high).text);
        break;
    case DOUBT_UNSETTLED:
        text = xformat(", but the check of %s did not settle", is_other ? whose : "its heap");
        break;
    case DOUBT_UNREAD:
        text = xformat(", but %s may have more: %s", whose, gap_of(profile, verdict));
        break;
    case DOUBT_LOSSES:
        text = xformat(", but %s had samples that were lost", whose);
        break;
    case DOUBT_UNFINISHED:
        text = xformat(", but %s was not profiled to its end", whose);
        break;
    case DOUBT_UNSEEN_CALLS:
        text = xformat(", but %s may have made calls that were not seen", whose);
        break;
    }
    free(whose);
    return text;
}

bool describe_has_suppressed(const struct profile *profile, size_t type)
{
    VEC_EACH (suppression, &profile->suppressions) {
        if (suppression->values[type])
            return true;
    }
    return false;
}

static char *describe_growth(const struct profile *profile, const struct profile_verdict *verdict)
{
    const struct sample_type *type = profile_type(profile, verdict->type);
    const struct growth_terms *terms = &verdict->growth;
    double change = verdict->found.value;
    char share[48] = "", allowed[48] = "";
    if (terms->before > 0)
        snprintf(share, sizeof share, "%+.1f%%, ", 100 * change / terms->before);
    if (terms->is_percentage)
        snprintf(allowed, sizeof allowed, " (%g%%)", terms->percent);
    char *doubt = describe_doubt(profile, verdict);
    bool is_of_one_run = verdict->process != ALL_PROCESSES; /* of several that were merged */
    char *target = is_of_one_run ? describe_process(profile, verdict->process) : xstring("");
    char *text = xformat(
        "%s%s%s%s changed by %s (%s%s) from the baseline's %s, %s the growth budget of %s%s%s",
        type->name, is_of_one_run ? " in the run of " : "", target,
        describe_has_suppressed(profile, verdict->type) ? ", less what is suppressed," : "",
        describe_change(type, change).text, share, describe_bounds(type, verdict->found).text,
        describe_value(type, terms->before).text, change > verdict->limit ? "over" : "within",
        describe_value(type, verdict->limit).text, allowed, doubt);
    free(target);
    free(doubt);
    return text;
}

char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict)
{
    if (verdict->growth.is_set)
        return describe_growth(profile, verdict);
    const struct sample_type *type = profile_type(profile, verdict->type);
    char *whose = describe_judged_process(profile, verdict->process, verdict->type);
    char *doubt = describe_doubt(profile, verdict);
    struct bounds_text bounds = describe_bounds(type, verdict->found);
    double excess = verdict->found.value - verdict->limit;
    char *text =
        xformat("%s of %s%s is %s (%s), %s %s the budget of %s%s", type->name, whose,
                describe_has_suppressed(profile, verdict->type) ? ", less what is suppressed," : "",
                describe_value(type, verdict->found.value).text, bounds.text,
                describe_value(type, fabs(excess)).text, excess > 0 ? "over" : "under",
                describe_value(type, verdict->limit).text, doubt);
    free(doubt);
    free(whose);
    return text;
}

void describe_put_line(struct buffer *out, char *text)
{
    if (text)
        buffer_printf(out, "%s\n", text);
    free(text);
}
