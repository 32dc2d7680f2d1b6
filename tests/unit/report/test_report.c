#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "heap/heap.h"
#include "report/builder.h"
#include "report/reporter.h"

#include "tests/unit/scratch.h"

/* These stand in for symbols/, which is then not linked. Only even addresses have names. */
static size_t lookups;

struct namer *namer_create(void)
{
    return NULL;
}

struct namer *namer_create_frugal(void)
{
    return NULL;
}

struct dwarf_allowance;

struct namer *namer_create_within(struct dwarf_allowance *allowance)
{
    (void)allowance;
    return NULL;
}

void namer_destroy(struct namer *namer)
{
    (void)namer;
}

void namer_refresh(struct namer *namer)
{
    (void)namer;
}

size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES])
{
    (void)namer, (void)module;
    lookups++;
    lines[0] = (struct source_line){"inner", "inner", "a.c", (uint32_t)(address & 0xff), 1};
    lines[1] = (struct source_line){"outer", "outer", "a.c", 99, 90};
    return address % 2 ? 0 : 2;
}

struct name_quality namer_quality(struct namer *namer, const struct module *module)
{
    (void)namer;
    return (struct name_quality){.level = module->is_main ? NAMES_WITH_LINES : NAMES_OF_EXPORTS};
}

const char *elf_file_build_id(const struct elf_file *file)
{
    (void)file;
    return "abcd";
}

#define SOME_FILE ((struct elf_file *)&lookups)
static const struct module PROGRAM = {"/bin/program", SOME_FILE, .bias = 0x800,
                                      .code = {0x1000, 0x2000}, .is_main = true};
static const struct module LIBRARY = {"/lib/library.so", SOME_FILE, .bias = 0x3000,
                                      .code = {0x3000, 0x4000}};

struct fixture {
    void *directory;
    struct heap *heap;
    uint64_t last_id;
    struct run_info run;
    struct profile *profile;
    struct failure why;
    char said[4096];
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = xzalloc(1, sizeof *fixture);
    fixture->heap = heap_create(NULL);
    fixture->run = (struct run_info){"trap", .fixed_rate = 1, .has_frees = true, .has_sizes = true,
                                     .end_reason = "the duration passed"};
    lookups = 0;
    log_set_level(LOG_NORMAL);
    return scratch_enter(&fixture->directory);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    int result = scratch_leave(&fixture->directory);
    profile_destroy(fixture->profile);
    warnings_release(&fixture->run.warnings);
    heap_destroy(fixture->heap);
    free(fixture);
    return result;
}

static void allocate(struct fixture *fixture, const struct module *module, uint64_t address,
                     uint64_t size, bool truncated)
{
    heap_allocate(fixture->heap,
                  &(struct allocation){++fixture->last_id, size, fixture->run.fixed_rate,
                                       .stack = {&(struct frame){module, address}, 1, truncated}});
}

static const struct profile_settings SETTINGS = {.default_type = INUSE_SPACE};

static struct recording *capture(struct fixture *fixture)
{
    struct recording *recording = xzalloc(1, sizeof *recording);
    recording->run = run_info_copy(&fixture->run);
    heap_note_poll(fixture->heap, fixture->run.fixed_rate, 0);
    VEC_PUSH(&recording->processes, {{42, xstring("program"), .command = xstring("program --flag")},
                                     &PROGRAM,
                                     .snapshot = heap_snapshot(fixture->heap, UINT64_MAX)});
    return recording;
}

static const struct profile *convert(struct fixture *fixture)
{
    struct recording *recording = capture(fixture);
    fixture->profile = builder_build(&SETTINGS, NULL, recording, ALL_PROCESSES);
    recording_destroy(recording);
    return fixture->profile;
}

static int publish(struct fixture *fixture, const char *first, const char *second)
{
    struct destination *destinations[2];
    assert_int_equal(destination_parse(first, &destinations[0], &fixture->why), 0);
    assert_int_equal(destination_parse(second, &destinations[1], &fixture->why), 0);
    struct recording *recording = capture(fixture);
    struct reporter *reporter = reporter_create(SETTINGS, destinations, 2, false);

    int original = dup(STDERR_FILENO), copy = open("stderr", O_RDWR | O_CREAT, 0600);
    dup2(copy, STDERR_FILENO);
    int result = reporter_publish(reporter, recording, TRIGGER_END, &fixture->why);
    dup2(original, STDERR_FILENO);
    assert_true(pread(copy, fixture->said, sizeof fixture->said - 1, 0) >= 0);

    close(copy);
    close(original);
    reporter_destroy(reporter);
    recording_destroy(recording);
    destination_destroy(destinations[0]);
    destination_destroy(destinations[1]);
    return result;
}

static const char *assert_said(const struct fixture *fixture, const char *text)
{
    const char *found = strstr(fixture->said, text);
    if (!found)
        fail_msg("'%s' is not in:\n%s", text, fixture->said);
    return found;
}

static void test_executable_is_the_first_mapping_even_with_no_frame(void **state)
{
    allocate(*state, &LIBRARY, 0x3002, 8, false);
    const struct profile *profile = convert(*state);
    assert_string_equal(profile_string(profile, profile_mapping(profile, 1)->file), PROGRAM.path);
    assert_string_equal(profile_string(profile, profile_mapping(profile, 1)->build_id), "abcd");
    assert_int_equal(profile_location(profile, 1)->mapping, 2);
}

static void test_mapping_claims_names_only_if_every_location_has_one(void **state)
{
    allocate(*state, &PROGRAM, 0x1002, 8, false);
    allocate(*state, &LIBRARY, 0x3003, 8, false);
    allocate(*state, &LIBRARY, 0x3002, 8, false);
    const struct profile *profile = convert(*state);
    assert_true(profile_mapping(profile, 1)->has_functions &&
                profile_mapping(profile, 1)->has_lines);
    assert_false(profile_mapping(profile, 2)->has_functions ||
                 profile_mapping(profile, 2)->has_lines);
    assert_int_equal(profile_location(profile, 2)->address, 0x3003);
    assert_int_equal(profile_location(profile, 2)->line_count, 0);
}

static void test_executable_is_shown_at_the_addresses_of_its_file(void **state)
{
    allocate(*state, &PROGRAM, 0x1002, 8, false);
    const struct profile *profile = convert(*state);
    assert_int_equal(profile_location(profile, 1)->address, 0x802);
    assert_int_equal(profile_mapping(profile, 1)->code.start, 0x800);
    assert_int_equal(profile_mapping(profile, 1)->code.end, 0x1800);
}

static void test_each_frame_is_named_once(void **state)
{
    allocate(*state, &PROGRAM, 0x1002, 8, false);
    allocate(*state, &PROGRAM, 0x1002, 100, false);
    const struct profile *profile = convert(*state);
    assert_int_equal(lookups, 1);
    assert_int_equal(profile->locations.count, 1);
    assert_int_equal(profile->samples.items[1].block_size, 128);
}

static void test_cut_stacks_share_one_truncated_root(void **state)
{
    allocate(*state, &PROGRAM, 0x1002, 8, true);
    allocate(*state, NULL, 0x9000, 8, true);
    const struct profile *profile = convert(*state);
    const struct profile_sample *samples = profile->samples.items;
    assert_int_equal(samples[0].stack.depth, 2);
    assert_int_equal(samples[0].stack.locations[1], samples[1].stack.locations[1]);
    const struct profile_location *root = profile_location(profile, samples[0].stack.locations[1]);
    const struct profile_function *function = profile_function(profile, root->lines[0].function);
    assert_string_equal(profile_string(profile, function->name), "[truncated]");
    assert_int_not_equal(root->address, 0);
}

static void test_rounding_many_small_rows_has_no_bias(void **state)
{
    struct fixture *fixture = *state;
    fixture->run.fixed_rate = 140;
    for (uint64_t i = 0; i < 10000; i++)
        allocate(fixture, NULL, 0x9000 + i, 100, false);
    const struct profile *profile = convert(fixture);
    int64_t objects = 0;
    VEC_EACH (sample, &profile->samples) {
        assert_int_equal(sample->values[ALLOC_SPACE].value, 140);
        assert_int_equal(sample->values[INUSE_OBJECTS].value, sample->values[ALLOC_OBJECTS].value);
        objects += sample->values[ALLOC_OBJECTS].value;
    }
    assert_in_range(objects, 13800, 14200);
}

static void test_summary_gives_totals_and_sites_by_bytes_in_use(void **state)
{
    struct fixture *fixture = *state;
    allocate(fixture, &PROGRAM, 0x1002, 4096, false);
    allocate(fixture, &LIBRARY, 0x3003, 100, true);
    allocate(fixture, &PROGRAM, 0x1004, 24, false);
    allocate(fixture, &PROGRAM, 0x1004, 900, false);
    heap_free(fixture->heap, 1);
    assert_int_equal(publish(fixture, "it's here", "pprof:-x"), 0);
    assert_said(fixture, "the duration passed");
    assert_said(fixture, "5 KiB (exact) in 4 blocks");
    assert_said(fixture, "1 KiB (exact) in 3 blocks, allocated since the attach and still live");
    assert_said(fixture, "4 taken, 3 live");
    assert_said(fixture, "75% are complete, and 75% of frames have names");
    assert_said(fixture, "unwind information is missing: in library.so.");
    assert_said(fixture, "No debug information for library.so.");
    assert_true(assert_said(fixture, "924 B exact  inner (a.c:4)") <
                assert_said(fixture, "library.so+0x3"));
    assert_true(assert_said(fixture, "library.so+0x3") < assert_said(fixture, "inner (a.c:2)"));
    assert_said(fixture, "go tool pprof 'it'\\''s here'\n");
    assert_said(fixture, "go tool pprof ./-x\n");
}

static void test_quiet_run_says_only_its_warnings(void **state)
{
    struct fixture *fixture = *state;
    warnings_add(&fixture->run.warnings, "something was lost");
    log_set_level(LOG_QUIET);
    assert_int_equal(publish(fixture, "first", "second"), 0);
    assert_string_equal(fixture->said, "cmemprof-attach: warning: something was lost\n");
}

static void test_failing_destination_does_not_stop_the_next(void **state)
{
    struct fixture *fixture = *state;
    assert_true(publish(fixture, "missing/first", "second") < 0);
    assert_non_null(strstr(fixture->why.cause, "missing/first"));
    assert_int_equal(access("second", R_OK), 0);
}

static void test_every_failure_is_told_once(void **state)
{
    struct fixture *fixture = *state;
    assert_true(publish(fixture, "missing/first", "missing/second") < 0);
    assert_said(fixture, "cannot write missing/first");
    assert_null(strstr(fixture->said, "missing/second"));
    assert_non_null(strstr(fixture->why.cause, "missing/second"));
}

static enum verdict judge(struct fixture *fixture, const char *budget)
{
    struct budgets budgets = {0};
    assert_int_equal(budgets_add(&budgets, budget, &fixture->why), 0);
    struct recording *recording = capture(fixture);
    struct profile *profile =
        builder_build(&(struct profile_settings){INUSE_SPACE, .budgets = &budgets}, NULL, recording,
                      ALL_PROCESSES);
    enum verdict verdict = profile->verdicts.items[0].verdict;
    profile_destroy(profile);
    recording_destroy(recording);
    VEC_FREE(&budgets.all);
    return verdict;
}

static void test_unseen_calls_leave_nothing_exact_and_no_budget_kept(void **state)
{
    struct fixture *fixture = *state;
    allocate(fixture, &PROGRAM, 0x1002, 100, false);
    assert_int_equal(judge(fixture, "inuse_space=100"), VERDICT_KEPT);
    heap_note_unseen_calls(fixture->heap);
    assert_int_equal(judge(fixture, "inuse_space=100"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "inuse_space=99"), VERDICT_EXCEEDED);
    assert_int_equal(publish(fixture, "first", "second"), 0);
    assert_said(fixture, "100 B (incomplete)");
    assert_said(fixture, "missed a leak of any size");
    assert_null(strstr(fixture->said, "exact"));
    assert_null(strstr(fixture->said, "every call"));
}

static void test_unseen_frees_void_only_the_lower_bounds_of_what_is_live(void **state)
{
    struct fixture *fixture = *state;
    allocate(fixture, &PROGRAM, 0x1002, 100, false);
    heap_note_unseen_frees(fixture->heap);
    assert_int_equal(judge(fixture, "inuse_space=0"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "inuse_objects=0"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "peak_space=0"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "alloc_space=99"), VERDICT_EXCEEDED);
    heap_free_all(fixture->heap);
    allocate(fixture, &PROGRAM, 0x1002, 100, false);
    assert_int_equal(judge(fixture, "inuse_space=99"), VERDICT_EXCEEDED);
}

static void test_losses_leave_no_budget_kept(void **state)
{
    struct fixture *fixture = *state;
    heap_lose(fixture->heap, 1, 100);
    assert_int_equal(judge(fixture, "inuse_space=1M"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "inuse_space=0"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "alloc_space=99"), VERDICT_EXCEEDED);
}

static void test_count_at_a_fixed_rate_keeps_a_budget_only_if_tiny_blocks_would(void **state)
{
    struct fixture *fixture = *state;
    fixture->run.fixed_rate = 16000;
    allocate(fixture, &PROGRAM, 0x1002, 20000, false);
    assert_in_range(profile_total(convert(fixture), INUSE_OBJECTS).high, 3000, 4000);
    assert_int_equal(judge(fixture, "inuse_objects=50000"), VERDICT_UNDECIDED);
    assert_int_equal(judge(fixture, "inuse_objects=64000"), VERDICT_KEPT);
}

static void test_difference_takes_back_the_bytes_of_a_late_stack_that_is_gone(void **state)
{
    struct fixture *fixture = *state;
    for (uint64_t i = 0; i <= HEAP_MAX_STACKS; i++)
        allocate(fixture, NULL, 0x9000 + i, 8, false);
    struct recording *base = capture(fixture);
    heap_free(fixture->heap, fixture->last_id);
    allocate(fixture, NULL, 0x9000, 100, false);
    struct recording *later = capture(fixture);
    fixture->profile = builder_build_difference(&SETTINGS, NULL, later, base);
    const struct profile_sample *samples = fixture->profile->samples.items;
    assert_int_equal(fixture->profile->samples.count, 2);
    assert_int_equal(samples[0].values[INUSE_SPACE].value, 100);
    assert_int_equal(samples[1].values[INUSE_SPACE].value, -8);
    assert_int_equal(samples[1].values[ALLOC_SPACE].value, 0);
    recording_destroy(base);
    recording_destroy(later);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_executable_is_the_first_mapping_even_with_no_frame,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_mapping_claims_names_only_if_every_location_has_one,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_executable_is_shown_at_the_addresses_of_its_file,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_each_frame_is_named_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_cut_stacks_share_one_truncated_root, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_rounding_many_small_rows_has_no_bias, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_summary_gives_totals_and_sites_by_bytes_in_use, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_quiet_run_says_only_its_warnings, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_failing_destination_does_not_stop_the_next, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_every_failure_is_told_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_unseen_calls_leave_nothing_exact_and_no_budget_kept,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            test_unseen_frees_void_only_the_lower_bounds_of_what_is_live, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_losses_leave_no_budget_kept, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            test_count_at_a_fixed_rate_keeps_a_budget_only_if_tiny_blocks_would, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            test_difference_takes_back_the_bytes_of_a_late_stack_that_is_gone, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
