#include "cli/validate.h"

#include <errno.h>

#include "base/units.h"
#include "cli/specs.h"
#include "symbols/debug_files/debuginfod.h"

static int check_target(struct options *options, struct failure *why)
{
    bool has_process = options->pid || options->process_name;
    if (options->command && !options->command[0])
        return remedy(why, fail(why, EINVAL, "there is no command after --"), SEE_HELP);
    if (!has_process && !options->command)
        return remedy(
            why, fail(why, EINVAL, "no process was named"),
            "Try cmemprof-attach -p PID -d 30s, or cmemprof-attach -- COMMAND. " SEE_HELP);
    if (!has_process && options->dry_run)
        return remedy(why, fail(why, EINVAL, "--dry-run starts no command"),
                      "Start the program first, and name it with -p.");
    options->launches = !has_process;
    options->follows_forks = options->follow_was_given ? options->follows_forks : options->launches;
    return 0;
}

static int check_type(const struct options *options, enum sample_type_id id, struct failure *why)
{
    if (sample_type_needs_frees(&SAMPLE_TYPES[id]) && options->custom.allocates &&
        !options->custom.frees)
        return remedy(why,
                      fail(why, EINVAL, "%s is not known without --free", SAMPLE_TYPES[id].name),
                      "Name the function that releases what --alloc gives.");
    return 0;
}

static int check_types(struct options *options, struct failure *why)
{
    const struct custom *custom = &options->custom;
    bool frees = !custom->allocates || custom->frees,
         sizes = !custom->allocates || custom->has_sizes;
    if (options->type == SAMPLE_TYPE_COUNT)
        options->type =
            frees ? (sizes ? INUSE_SPACE : INUSE_OBJECTS) : (sizes ? ALLOC_SPACE : ALLOC_OBJECTS);
    int result = options->with_peak ? check_type(options, PEAK_SPACE, why) : 0;
    result = result < 0 ? result : check_type(options, options->type, why);
    VEC_EACH (budget, &options->budgets.all)
        result = result < 0 ? result : check_type(options, budget->type, why);
    if (result == 0 && options->older_than >= options->duration)
        return remedy(
            why,
            fail(why, EINVAL, "no block can be older than %s in a run of %s",
                 units_duration(options->older_than).text, units_duration(options->duration).text),
            "Blocks from before the attach are unknown. Make --duration a few times --older-than.");
    return result;
}

static int check_outputs(struct options *options, struct failure *why)
{
    bool has_file = options->outputs.count == 0;
    VEC_EACH (output, &options->outputs) {
        has_file |= !destination_is_stream(*output);
        if (options->per_process && destination_is_stream(*output))
            return remedy(
                why, fail(why, EINVAL, "--per-process cannot write to stdout, a pipe or a device"),
                "Give a file name, such as heap.%%n.%%p.pb.gz.");
    }
    if (options->interval && !has_file)
        return remedy(why,
                      fail(why, EINVAL, "--interval cannot write to stdout, a pipe or a device"),
                      "Give -o a file name, such as heap.%%t.pb.gz.");
    return options->outputs.count ? 0 : specs_add_output(options, DEFAULT_OUTPUT, why);
}

int options_validate(struct options *options, struct failure *why)
{
    if (check_target(options, why) < 0 || custom_finish(&options->custom, why) < 0 ||
        check_types(options, why) < 0 || check_outputs(options, why) < 0)
        return -EINVAL;
    if (options->debug_search.debuginfod && debuginfod_check(why) < 0)
        return failure_wrap(why, -EINVAL, "--debuginfod");
    return 0;
}
