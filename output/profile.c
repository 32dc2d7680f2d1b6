#include "output/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "output/printable.h"

struct profile *profile_create(void)
{
    struct profile *profile = xzalloc(1, sizeof *profile);
    profile->site_names = xzalloc(1, sizeof *profile->site_names);
    profile_add_string(profile, "");
    return profile;
}

static void release_sample(struct profile_sample *sample)
{
    free(sample->stack.locations);
    free(sample->values);
}

void site_names_release(struct site_names *names)
{
    intern_clear(&names->texts);
    free(names->by_sample);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    VEC_EACH (location, &profile->locations)
        free(location->lines);
    VEC_EACH (sample, &profile->samples)
        release_sample(sample);
    VEC_EACH (process, &profile->processes) {
        process_info_release(&process->info);
        free(process->totals);
        free(process->unsuppressed);
        free(process->highest);
        free(process->crash_stack.locations);
        free(process->allocating_stack.locations);
        free(process->freeing_stack.locations);
        VEC_EACH (thread, &process->threads)
            free(thread->stack.locations);
        VEC_FREE(&process->threads);
    }
    run_info_release(&profile->run);
    free(profile->totals);
    VEC_FREE(&profile->types);
    VEC_FREE(&profile->processes);
    VEC_FREE(&profile->verdicts);
    VEC_FREE(&profile->suppressions);
    VEC_FREE(&profile->held_sites);
    VEC_EACH (trend, &profile->trends)
        VEC_FREE(&trend->series);
    VEC_FREE(&profile->trends);
    comparison_destroy(profile->comparison);
    site_names_release(profile->site_names);
    free(profile->site_names);
    intern_clear(&profile->strings);
    intern_clear(&profile->functions);
    VEC_FREE(&profile->mappings);
    VEC_FREE(&profile->locations);
    VEC_FREE(&profile->samples);
    VEC_FREE(&profile->comments);
    VEC_FREE(&profile->hints);
    VEC_FREE(&profile->skip_patterns);
    free(profile);
}

string_id profile_add_string(struct profile *profile, const char *text)
{
    char *clean = make_printable(xstring(text));
    size_t id = intern_add(&profile->strings, clean, strlen(clean));
    free(clean);
    return (string_id)id;
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
    return (uint32_t)intern_add(&profile->functions, &function, sizeof function) + 1;
}

void profile_add_comment(struct profile *profile, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    VEC_PUSH(&profile->comments, profile_add_string(profile, text));
}

void profile_set_run(struct profile *profile, const struct run_info *run)
{
    run_info_release(&profile->run);
    profile->run = run_info_copy(run);
    make_printable(profile->run.end_reason);
    VEC_EACH (warning, &profile->run.warnings)
        make_printable(*warning);
}

struct profile_process *profile_add_process(struct profile *profile,
                                            const struct process_info *info)
{
    struct profile_process process = {
        .info = process_info_copy(info),
        .totals = xzalloc(profile->types.count, sizeof *process.totals),
    };
    make_printable(process.info.name);
    make_printable(process.info.command);
    make_printable(process.info.memory.note);
    make_printable(process.info.crash.abort_message);
    return VEC_PUSH(&profile->processes, process);
}

size_t profile_find_type(const struct profile *profile, enum sample_type_id id)
{
    for (size_t type = 0; type < profile->types.count; type++) {
        if (strcmp(profile_type(profile, type)->name, SAMPLE_TYPES[id].name) == 0)
            return type;
    }
    return NO_TYPE;
}

size_t profile_find_same_type(const struct profile *profile, const struct sample_type *wanted)
{
    VEC_EACH (type, &profile->types) {
        if (strcmp(type->name, wanted->name) == 0 && strcmp(type->unit, wanted->unit) == 0)
            return (size_t)(type - profile->types.items);
    }
    return NO_TYPE;
}

struct amount profile_total(const struct profile *profile, enum sample_type_id id)
{
    size_t type = profile_find_type(profile, id);
    return type == NO_TYPE ? (struct amount){0} : profile->totals[type];
}

int64_t profile_sample_value(const struct profile *profile, const struct profile_sample *sample,
                             enum sample_type_id id)
{
    size_t type = profile_find_type(profile, id);
    return type == NO_TYPE ? 0 : sample->values[type].value;
}

struct profile_call profile_caller(const struct profile *profile, const struct profile_stack *stack,
                                   struct profile_call call)
{
    if (call.line + 1 < profile_location(profile, stack->locations[call.frame])->line_count)
        return (struct profile_call){call.frame, call.line + 1};
    return (struct profile_call){call.frame + 1, 0};
}

size_t profile_count_processes(const struct profile *profile)
{
    size_t count = 0;
    VEC_EACH (process, &profile->processes)
        count += profile_process_weight(process);
    return count;
}

size_t profile_count_merged(const struct profile *profile)
{
    size_t count = 0;
    VEC_EACH (process, &profile->processes)
        count += process->info.merged_count;
    return count;
}

int profile_count_exceeded(const struct profile *profile)
{
    int count = 0;
    VEC_EACH (verdict, &profile->verdicts)
        count += verdict->verdict == VERDICT_EXCEEDED;
    return count;
}
