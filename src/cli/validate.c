#include "cli/validate.h"

#include <errno.h>

#include "base/units.h"
#include "cli/specs.h"
#include "output/files/home.h"
#include "symbols/debug_files/debuginfod.h"

static int check_hands_off(const struct options *options, struct failure *why)
{
    if (options->launches)
        return remedy(why, fail(why, EINVAL, "--hands-off cannot profile a launched command"),
                      "Start the program first and name it with -p, or leave out --hands-off.");
    if (options->breakpoints->has_traps)
        return remedy(
            why,
            fail(why, EINVAL, "--hands-off cannot use traps: an untraced process would die of one"),
            "Leave out --breakpoints trap, or else --hands-off.");
    if (options->follows_forks)
        return remedy(
            why, fail(why, EINVAL, "--hands-off cannot follow children: only a tracer sees a fork"),
            "Leave out one of them, or attach to each child with a run of its own.");
    return 0;
}

static int check_target(struct options *options, struct failure *why)
{
    bool has_process = options->pid || options->process_name;
    if (options->command && !options->command[0])
        return remedy(why, fail(why, EINVAL, "there is no command after --"), "%s",
                      MODES[MODE_PROFILE].see_help);
    if (!has_process && !options->command)
        return remedy(why, fail(why, EINVAL, "no process was named"),
                      "Try cmemprof-attach -p PID -d 30s, or cmemprof-attach -- COMMAND. %s",
                      MODES[MODE_PROFILE].see_help);
    if (!has_process && options->dry_run)
        return remedy(why, fail(why, EINVAL, "--dry-run starts no command"),
                      "Start the program first, and name it with -p.");
    if (options->awaits_process && !options->process_name)
        return remedy(why, fail(why, EINVAL, "--wait needs the name of a process"),
                      "Give it with -p NAME, or leave out --wait.");
    if (has_process && options->timeout)
        return remedy(why, fail(why, EINVAL, "--timeout ends only a command that is launched"),
                      "With -p, --duration ends the profile, and cmemprof-attach stacks -p PID "
                      "shows where the process is.");
    options->launches = !has_process;
    options->follows_forks = options->follow_was_given ? options->follows_forks : options->launches;
    return options->is_hands_off ? check_hands_off(options, why) : 0;
}

static int check_subject(const struct options *options, struct failure *why)
{
    bool has_process = options->pid || options->process_name;
    const struct mode_spec *mode = &MODES[options->mode];
    if (options->command)
        return remedy(
            why, fail(why, EINVAL, "%s starts no command", mode->word), "%s",
            options->mode == MODE_INSPECT
                ? "To check a command for leaks, write cmemprof-attach --leaks -- COMMAND."
                : "To see where a command hangs, write cmemprof-attach --timeout TIME -- COMMAND.");
    if (has_process && options->core)
        return remedy(why, fail(why, EINVAL, "both a process and a core file were named"),
                      "Give either -p or --core.");
    if (options->executable && !options->core)
        return remedy(
            why, fail(why, EINVAL, "--exe has no meaning without --core"),
            "Add --core FILE, or leave it out: a running process's program is found by itself.");
    if (!has_process && !options->core)
        return remedy(why, fail(why, EINVAL, "no process or core file was named"),
                      "Try cmemprof-attach %s -p PID, or cmemprof-attach %s --core FILE. %s",
                      mode->word, mode->word, mode->see_help);
    if (options->core && options->pauses)
        return remedy(why, fail(why, EINVAL, "--pause has no meaning for a core file"),
                      "Leave it out: the answer for a core file is exact already.");
    return 0;
}

/* The words after "--" are files too. */
static int check_saved_files(struct options *options, struct failure *why)
{
    for (char **word = options->command; word && *word; word++)
        VEC_PUSH(&options->saved_files, home_expand(*word));
    options->command = NULL;
    if (options->saved_files.count == 0)
        return remedy(why, fail(why, EINVAL, "no saved profile was named"),
                      "Try cmemprof-attach report heap.pb.gz. %s", MODES[MODE_REPORT].see_help);
    return 0;
}

static void imply_leaks(struct options *options)
{
    options->checks_leaks |= sample_type_is_of_leaks(options->type);
    VEC_EACH (budget, &options->budgets.all)
        options->checks_leaks |= sample_type_is_of_leaks(budget->type);
    if (!options->checks_leaks || !options->launches)
        return;
    if (!options->rate_was_given)
        options->rate = 1;
    if (options->type == SAMPLE_TYPE_COUNT)
        options->type = LEAKED_SPACE;
}

static int check_walk(const struct options *options, struct failure *why)
{
    if (options->checks_leaks && options->skips_walk)
        return remedy(why, fail(why, EINVAL, "leaks cannot be found with --no-walk"),
                      "Leave out --no-walk, or else --leaks and the leaked_ types.");
    if (options->checks_leaks && options->custom.allocates)
        return remedy(why, fail(why, EINVAL, "leaks cannot be found among the blocks of --alloc"),
                      "Leave out --leaks and the leaked_ types. With --free, inuse_space shows "
                      "what was not released.");
    if (options->pauses && options->skips_walk)
        return remedy(why, fail(why, EINVAL, "--pause has no meaning with --no-walk"),
                      "Leave out one of them: the pause is for reading the heap.");
    if (options->pauses && options->launches && !options->checks_leaks)
        return remedy(why, fail(why, EINVAL, "--pause has no meaning for a launch without --leaks"),
                      "Add --leaks, or leave it out.");
    return 0;
}

static int check_type(const struct options *options, enum sample_type_id id, struct failure *why)
{
    if (!specs_has_type(options->mode, id))
        return remedy(why, fail(why, EINVAL, "inspect does not measure %s", SAMPLE_TYPES[id].name),
                      "Give an inuse_ or a leaked_ type, or profile the process with "
                      "cmemprof-attach -p PID.");
    if (id == RESIDENT_SPACE && options->custom.allocates)
        return remedy(why, fail(why, EINVAL, "resident_space is not known with --alloc"),
                      "Leave out --alloc and --free: malloc and mmap are hooked without them.");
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

/* What a function of --alloc hands out need not be memory. Traps make each hook slow. */
static void choose_residency(struct options *options)
{
    options->asks_for_residency = options->type == RESIDENT_SPACE;
    VEC_EACH (budget, &options->budgets.all)
        options->asks_for_residency |= budget->type == RESIDENT_SPACE;
    options->walks_for_residency = options->asks_for_residency && !options->skips_walk;
    options->explains_growth = !options->custom.allocates && !options->dry_run;
    options->hooks_mappings = !options->custom.allocates &&
                              (options->asks_for_residency || !options->breakpoints->has_traps);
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
    if (options->outputs.count || options->mode != MODE_PROFILE)
        return 0;
    return specs_add_output(options, DEFAULT_OUTPUT, why);
}

static int check_baseline(const struct options *options, struct failure *why)
{
    if (options->baseline_path || !budgets_limit_growth(&options->budgets))
        return 0;
    return remedy(why, fail(why, EINVAL, "--fail-growth has nothing to compare with"),
                  "Add --baseline FILE. To record one, run with -r 1 -o FILE.pb.gz in place of "
                  "--fail-growth.");
}

/* What `report` can show depends on its files, so it is checked when they are read. */
static int check_measurements(struct options *options, struct failure *why)
{
    if (options->mode == MODE_REPORT || options->mode == MODE_STACKS)
        return 0;
    imply_leaks(options);
    if (custom_finish(&options->custom, why) < 0 || check_walk(options, why) < 0 ||
        check_types(options, why) < 0)
        return -EINVAL;
    choose_residency(options);
    return 0;
}

int options_validate(struct options *options, struct failure *why)
{
    int result = options->mode == MODE_PROFILE  ? check_target(options, why)
                 : options->mode == MODE_REPORT ? check_saved_files(options, why)
                                                : check_subject(options, why);
    if (result < 0 || check_baseline(options, why) < 0 || check_measurements(options, why) < 0 ||
        check_outputs(options, why) < 0)
        return -EINVAL;
    if (options->debug_search.debuginfod && debuginfod_check(why) < 0)
        return failure_wrap(why, -EINVAL, "--debuginfod");
    return 0;
}
