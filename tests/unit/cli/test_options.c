#include <string.h>

#include "base/clock.h"
#include "cli/options.h"

#include "tests/unit/unit.h"

struct parsed {
    struct options options;
    struct failure why;
    char line[256], *words[32];
};

static int create_options(void **state)
{
    *state = xzalloc(1, sizeof(struct parsed));
    return 0;
}

static int destroy_options(void **state)
{
    options_release(&((struct parsed *)*state)->options);
    free(*state);
    return 0;
}

/* Words are split at spaces, and a '^' stands for a space within one. */
static int parse(struct parsed *parsed, const char *line)
{
    options_release(&parsed->options);
    snprintf(parsed->line, sizeof parsed->line, "cmemprof-attach %s", line);
    int count = 0;
    while ((parsed->words[count] = strtok(count ? NULL : parsed->line, " ")))
        count++;
    for (size_t i = 0; i < sizeof parsed->line; i++) {
        if (parsed->line[i] == '^')
            parsed->line[i] = ' ';
    }
    return options_parse(count, parsed->words, &parsed->options, &parsed->why);
}

static const struct options *accepted(struct parsed *parsed, const char *line)
{
    if (parse(parsed, line) < 0)
        fail_msg("%s", parsed->why.cause);
    return &parsed->options;
}

static void test_only_the_pid_is_needed(void **state)
{
    const struct options *options = accepted(*state, "-p 42");
    assert_int_equal(options->action, ACTION_RUN);
    assert_int_equal(options->pid, 42);
    assert_int_equal(options->duration, NEVER);
    assert_int_equal(options->rate, RATE_AUTO);
    assert_int_equal(options->log_level, LOG_NORMAL);
    assert_int_equal(options->outputs.count, 1);
    assert_null(options->command);
}

static void test_short_and_long_options_mean_the_same(void **state)
{
    const char *lines[] = {
        "-qp42 -d 1m30s -r1 -o a -o -",
        "--quiet --pid 42 --duration=90 --rate 1 --output a --output=- --breakpoints trap",
        "-qp=42 -d=90S -r=1 -o=a -o=-",
        "-quiet -pid 42 -duration=1.5min -rate=1 -output a -output=-",
        "-q -p ^^^42\n -d 90^s\r -r ^1 -o a -o text:-"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const struct options *options = accepted(*state, lines[i]);
        assert_int_equal(options->pid, 42);
        assert_int_equal(options->duration, 90 * SECOND);
        assert_int_equal(options->rate, 1);
        assert_int_equal(options->log_level, LOG_QUIET);
        assert_int_equal(options->outputs.count, 2);
        assert_true(destination_is_stdout(options->outputs.items[1]));
    }
}

static void test_values_are_taken_as_people_type_them(void **state)
{
    const struct options *options = accepted(
        *state, "-p ^nginx -r AUTO\r --type Alloc-Space --fail-above inuse-space^=^1.5^MiB "
                "--error-exitcode ^7 --dump-above 80%\r --breakpoints TRAP "
                "--listen http://localhost:6060/debug/pprof/ "
                "--alloc take()^:^Size^=^2 --free ^give@@LIB_1.0:ptr=3");
    assert_string_equal(options->process_name, "nginx");
    assert_int_equal(options->rate, RATE_AUTO);
    assert_int_equal(options->type, ALLOC_SPACE);
    assert_int_equal(options->budgets.all.items[0].type, INUSE_SPACE);
    assert_int_equal(options->budgets.all.items[0].limit, 3 << 19);
    assert_int_equal(options->error_status, 7);
    assert_true(options->dump_above.percent == 80);
    assert_ptr_equal(options->breakpoints, &PROBE_TRAP);
    assert_string_equal(endpoint_text(&options->endpoint).text, "127.0.0.1:6060");
    const struct signature *take = options->custom.signatures.items, *give = take + 1;
    assert_string_equal(take->name, "take");
    assert_int_equal(take->spec.size, 2);
    assert_string_equal(give->name, "give");
    assert_int_equal(give->spec.block, 3);
}

static void test_mistake_is_refused_with_its_own_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"-p 12\n34", "Give one pid"},
        {"-p 12,34", "Give one pid"},
        {"-p 12 34", "Give one pid"},
        {"-p -d 30s", "found no process"},
        {"-p 42 -d 30 s", "quote a value"},
        {"\u2013p 42", "typographic dash"},
        {"-p 42 --Older_than=1s", "Write --older-than."},
        {"-p 42 --debug", "Write --debug-dir or --debuginfod."},
        {"-p 42 --fail-above inuse_space=1M,peak_space=2M", "Repeat the option"},
        {"-p 42 --alloc take,make", "Repeat the option"},
        {"-p 42 --alloc operator^new", "nm lists it"},
        {"-p 42 --debug-dir /dev/null/a:/b", "repeat the option"},
    };
    struct parsed *parsed = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (parse(parsed, cases[i][0]) == 0)
            fail_msg("'%s' was accepted", cases[i][0]);
        if (!strstr(parsed->why.remedy, cases[i][1]))
            fail_msg("'%s' gave: %s", cases[i][0], parsed->why.remedy);
    }
}

static void test_words_after_the_dashes_belong_to_the_command(void **state)
{
    const struct options *options = accepted(*state, "-v -p 42 -- load -q --");
    assert_int_equal(options->log_level, LOG_VERBOSE);
    assert_string_equal(options->command[0], "load");
    assert_string_equal(options->command[1], "-q");
    assert_string_equal(options->command[2], "--");
    assert_null(options->command[3]);
}

static void test_help_and_version_need_no_pid(void **state)
{
    assert_int_equal(accepted(*state, "-h")->action, ACTION_HELP);
    assert_int_equal(accepted(*state, "--version")->action, ACTION_VERSION);
}

static void test_wrong_usage_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "no process"},
        {"--dry-run -- true", "starts no command"},
        {"-p 42 --", "no command"},
        {"-p 42 true", "unexpected argument 'true'"},
        {"-p", "--pid needs a value"},
        {"-p 42 --breakpoints", "--breakpoints needs a value"},
        {"-p 42 --quiet=1", "--quiet takes no value"},
        {"-p 42 -qx", "unknown option '-x'"},
        {"-p 42 --nonsense", "unknown option '--nonsense'"},
        {"-p 0", "not a process id"},
        {"-p -1", "not a process id"},
        {"-p 12x", "not a process id"},
        {"--pid=", "not a process id"},
        {"-p 4294967338", "not a process id"},
        {"-p 1 -p 2", "only one process"},
        {"-p 42 -d 0s", "more than zero"},
        {"-p 42 -d soon", "--duration: 'soon' is not a duration"},
        {"-p 42 -r 0", "at least one byte"},
        {"-p 42 -r 1X", "--rate: '1X' is not a size"},
        {"-p 42 --breakpoints other", "not a kind"},
        {"-p 42 -o - -o pprof:-", "only one profile"},
        {"inspect", "no process or core"},
        {"inspect 42", "unexpected argument"},
        {"inspect -- true", "starts no command"},
        {"inspect -p 42 --core c", "both a process and a core"},
        {"inspect -p 42 --exe e", "without --core"},
        {"inspect --core c --core d", "twice"},
        {"inspect --core c --pause", "--pause has no meaning"},
        {"inspect -p 42 -d 1s", "--duration has no meaning for inspect"},
        {"inspect -p 42 --no-walk", "--no-walk has no meaning"},
        {"inspect -p 42 --type alloc_space", "does not measure alloc_space"},
        {"inspect -p 42 --fail-above peak_space=1", "does not measure peak_space"},
        {"--core c", "--core has no meaning without inspect"},
        {"stacks", "no process or core file"},
        {"stacks -p 42 --leaks", "--leaks has no meaning for stacks"},
        {"stacks -- true", "stacks starts no command"},
        {"report", "no saved profile"},
        {"report a.pb.gz -p 42", "--pid has no meaning for report"},
        {"-p 42 --timeout 1s", "--timeout ends only a command"},
        {"--hands-off -- true", "launched command"},
        {"-p 42 --hands-off --breakpoints trap", "cannot use traps"},
        {"-p 42 --hands-off --follow-forks", "cannot follow children"},
        {"--timeout 0 -- true", "more than zero"},
        {"-p 42 --leaks --no-walk", "--no-walk"},
        {"-p 42 --type leaked_space --no-walk", "--no-walk"},
        {"-p 42 --leaks --alloc f --free g", "--alloc"},
        {"-p 42 --pause --no-walk", "--pause has no meaning"},
        {"--pause -- true", "without --leaks"},
        {"-p 42 --suppress (", "--suppress"},
    };
    struct parsed *parsed = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (parse(parsed, cases[i][0]) == 0)
            fail_msg("'%s' was accepted", cases[i][0]);
        if (!strstr(parsed->why.cause, cases[i][1]))
            fail_msg("'%s' gave: %s", cases[i][0], parsed->why.cause);
        if (!parsed->why.remedy[0])
            fail_msg("'%s' gave no remedy", cases[i][0]);
    }
}

static void test_help_lists_the_options_within_80_columns(void **state)
{
    (void)state;
    for (enum mode mode = MODE_PROFILE; mode <= MODE_INSPECT; mode++) {
        char text[8192] = "";
        FILE *stream = fmemopen(text, sizeof text, "w");
        options_print_help(mode, stream);
        fclose(stream);
        assert_int_equal(!strstr(text, "  -r, --rate SIZE|auto  "), mode == MODE_INSPECT);
        assert_int_equal(!strstr(text, "      --exe FILE  "), mode == MODE_PROFILE);
        assert_non_null(strstr(text, "      --version  "));
        for (const char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
            assert_in_range(strlen(line), 1, 80);
    }
}

static void test_only_a_first_word_asks_for_inspect(void **state)
{
    const struct options *options = accepted(*state, "inspect -p inspect");
    assert_int_equal(options->mode, MODE_INSPECT);
    assert_string_equal(options->process_name, "inspect");
    assert_int_equal(options->outputs.count, 0);
    options = accepted(*state, "-- inspect -p 42");
    assert_int_equal(options->mode, MODE_PROFILE);
    assert_string_equal(options->command[0], "inspect");
}

static void test_leaks_change_the_defaults_of_a_launch_alone(void **state)
{
    const struct options *options = accepted(*state, "--fail-above leaked_objects=0 -- true");
    assert_true(options->checks_leaks && options->rate == 1 && options->type == LEAKED_SPACE);
    options = accepted(*state, "--leaks -r auto --type inuse_space -- true");
    assert_true(options->rate == RATE_AUTO && options->type == INUSE_SPACE);
    options = accepted(*state, "--leaks -p 42");
    assert_true(options->rate == RATE_AUTO && options->type == INUSE_SPACE);
    assert_true(accepted(*state, "inspect -p 42 --type leaked_space")->checks_leaks);
}

static void test_prefixes_that_were_unique_still_work(void **state)
{
    const struct options *options = accepted(
        *state, "--e 9 --no --s wrap --fa inuse_space=1 --fail peak_space=1 --b trap -- true");
    assert_int_equal(options->error_status, 9);
    assert_false(options->skips_walk);
    assert_null(options->suppressions);
    assert_false(accepted(*state, "-p 42 --l 6060")->checks_leaks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_only_the_pid_is_needed, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_short_and_long_options_mean_the_same, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_values_are_taken_as_people_type_them, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_mistake_is_refused_with_its_own_remedy, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_words_after_the_dashes_belong_to_the_command,
                                        create_options, destroy_options),
        cmocka_unit_test_setup_teardown(test_help_and_version_need_no_pid, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_wrong_usage_is_refused_with_its_cause, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_help_lists_the_options_within_80_columns,
                                        create_options, destroy_options),
        cmocka_unit_test_setup_teardown(test_only_a_first_word_asks_for_inspect, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_leaks_change_the_defaults_of_a_launch_alone,
                                        create_options, destroy_options),
        cmocka_unit_test_setup_teardown(test_prefixes_that_were_unique_still_work, create_options,
                                        destroy_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
