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

static int parse(struct parsed *parsed, const char *line)
{
    options_release(&parsed->options);
    snprintf(parsed->line, sizeof parsed->line, "cmemprof-attach %s", line);
    int count = 0;
    while ((parsed->words[count] = strtok(count ? NULL : parsed->line, " ")))
        count++;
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
    assert_int_equal(options->action, ACTION_PROFILE);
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
        "--quiet --pid 42 --duration=90 --rate 1 --output a --output=- --breakpoints trap"};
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
    };
    struct parsed *parsed = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (parse(parsed, cases[i][0]) == 0)
            fail_msg("'%s' was accepted", cases[i][0]);
        if (!strstr(parsed->why.cause, cases[i][1]))
            fail_msg("'%s' gave: %s", cases[i][0], parsed->why.cause);
    }
}

static void test_help_lists_the_options_within_80_columns(void **state)
{
    (void)state;
    char text[8192] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    options_print_help(stream);
    fclose(stream);
    assert_non_null(strstr(text, "  -r, --rate SIZE|auto  "));
    assert_non_null(strstr(text, "      --version  "));
    for (const char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
        assert_in_range(strlen(line), 1, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_only_the_pid_is_needed, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_short_and_long_options_mean_the_same, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_words_after_the_dashes_belong_to_the_command,
                                        create_options, destroy_options),
        cmocka_unit_test_setup_teardown(test_help_and_version_need_no_pid, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_wrong_usage_is_refused_with_its_cause, create_options,
                                        destroy_options),
        cmocka_unit_test_setup_teardown(test_help_lists_the_options_within_80_columns,
                                        create_options, destroy_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
