#include <string.h>

#include "output/describe.h"
#include "output/describe_comparison.h"
#include "report/comparison/compare.h"
#include "report/comparison/growth_verdict.h"

#include "tests/unit/unit.h"

/* ---- Profiles in which every call was recorded */

struct call {
    const char *program, *function, *file;
    int64_t bytes;
};

#define PROFILE(...)                                                                               \
    make_profile((struct call[]){__VA_ARGS__}, COUNT_OF(((struct call[]){__VA_ARGS__})))

static uint32_t add_location(struct profile *profile, struct call call)
{
    struct profile_function function = {profile_add_string(profile, call.function),
                                        .file = profile_add_string(profile, call.file)};
    struct profile_line line = {profile_add_function(profile, function), 7};
    VEC_PUSH(&profile->locations, {.lines = xcopy(&line, sizeof line), .line_count = 1});
    return (uint32_t)profile->locations.count;
}

static void add_bytes(struct amount *total, int64_t bytes)
{
    total->low = total->high = total->value += (double)bytes;
}

static struct profile *make_profile(const struct call *calls, size_t count)
{
    struct profile *profile = profile_create();
    VEC_PUSH(&profile->types, SAMPLE_TYPES[INUSE_SPACE]);
    profile->totals = xzalloc(1, sizeof *profile->totals);
    struct profile_process *process = NULL;
    for (const struct call *call = calls; call < calls + count; call++) {
        struct process_info info = {.name = (char *)call->program, .command = ""};
        if (!process || strcmp(process->info.name, call->program) != 0)
            process = profile_add_process(profile, &info);
        uint32_t location = add_location(profile, *call);
        struct profile_value value = {call->bytes, 0, (double)call->bytes};
        VEC_PUSH(&profile->samples, {{xcopy(&location, sizeof location), .depth = 1},
                                     xcopy(&value, sizeof value),
                                     .process = (uint32_t)profile->processes.count - 1});
        add_bytes(process->totals, call->bytes);
        add_bytes(profile->totals, call->bytes);
    }
    return profile;
}

/* Destroys `before`, which the result must not need. */
static struct profile *judge(struct profile *before, struct profile *after, const char *budget)
{
    struct reference reference = {"main.pb.gz", before};
    struct budgets budgets = {0};
    struct failure why;
    assert_int_equal(growth_budgets_add(&budgets, budget, &why), 0);
    assert_int_equal(reference_set_budgets(&reference, &budgets, &why), 0);
    compare_with_baseline(&reference, after);
    profile_destroy(before);
    budgets_judge(&budgets, after);
    VEC_FREE(&budgets.all);
    assert_int_equal(after->verdicts.count, 1);
    return after;
}

static void assert_changes(struct profile *before, struct profile *after, const char *expected)
{
    const struct type_change *change = profile_change(judge(before, after, "inuse_space=0"), 0);
    const site_changes *lists[] = {&change->grown, &change->shrunk};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        VEC_EACH (site, lists[i])
            buffer_printf(&text, "%+.0f %s %s;", site->change.value,
                          profile_string(after, site->program), profile_string(after, site->text));
    }
    buffer_append(&text, "", 1);
    assert_string_equal((char *)text.items, expected);
    VEC_FREE(&text);
    profile_destroy(after);
}

static void assert_verdict(struct profile *profile, enum verdict verdict, const char *words)
{
    char *text = describe_verdict(profile, profile->verdicts.items);
    if (profile->verdicts.items[0].verdict != verdict || !strstr(text, words))
        fail_msg("%s: %s", describe_verdict_name(profile->verdicts.items[0].verdict), text);
    free(text);
    profile_destroy(profile);
}

static void test_namesakes_in_two_directories_stay_apart_when_the_tree_moves(void **state)
{
    (void)state;
    assert_changes(
        PROFILE({"p", "init", "/old/net/util.c", 100}, {"p", "init", "/old/db/util.c", 5}),
        PROFILE({"p", "init", "/x/y/db/util.c", 8}, {"p", "init", "/x/y/net/util.c", 100}),
        "+3 p init (/x/y/db/util.c:7);");
}

static void test_function_in_another_file_or_program_is_another_site(void **state)
{
    (void)state;
    assert_changes(PROFILE({"p", "f", "/src/a.c", 9}), PROFILE({"p", "f", "/src/data.c", 9}),
                   "+9 p f (/src/data.c:7);-9 p f (/src/a.c);");
    assert_changes(PROFILE({"p", "f", "a.c", 9}, {"q", "f", "a.c", 1}),
                   PROFILE({"p", "f", "a.c", 1}, {"q", "f", "a.c", 9}),
                   "+8 q f (a.c:7);-8 p f (a.c:7);");
}

static void test_clone_without_debug_information_is_its_function(void **state)
{
    (void)state;
    assert_changes(PROFILE({"p", "f.constprop.0.isra.0", "", 9}, {"p", "pkg.coldStart", "a.go", 4}),
                   PROFILE({"p", "f", "a.c", 9}, {"p", "pkg.coldPath", "a.go", 4}),
                   "+4 p pkg.coldPath (a.go:7);-4 p pkg.coldStart (a.go);");
}

static void test_budget_is_on_the_total_and_holds_to_the_byte(void **state)
{
    (void)state;
    assert_verdict(judge(PROFILE({"p", "f", "", 600}, {"q", "g", "", 400}),
                         PROFILE({"p", "f", "", 900}, {"q", "g", "", 150}), "inuse_space=5%"),
                   VERDICT_KEPT, "+50 B (+5.0%, exact)");
    assert_verdict(judge(PROFILE({"p", "f", "", 600}, {"q", "g", "", 400}),
                         PROFILE({"p", "f", "", 630}, {"q", "g", "", 421}), "inuse_space=5%"),
                   VERDICT_EXCEEDED, "over the growth budget of 50 B (5%)");
}

static struct profile *with_gap_in_last(struct profile *profile)
{
    profile->processes.items[profile->processes.count - 1].totals->is_incomplete = true;
    profile->totals->is_incomplete = true;
    return profile;
}

static void test_only_growth_outside_a_gap_of_the_baseline_is_proven(void **state)
{
    (void)state;
    assert_verdict(judge(with_gap_in_last(PROFILE({"p", "f", "", 100}, {"q", "g", "", 0})),
                         PROFILE({"p", "f", "", 100}, {"q", "g", "", 50}), "inuse_space=10"),
                   VERDICT_UNDECIDED, "may lack some of the inuse_space of q");
    assert_verdict(judge(with_gap_in_last(PROFILE({"p", "f", "", 100}, {"q", "g", "", 0})),
                         PROFILE({"p", "f", "", 150}, {"q", "g", "", 50}), "inuse_space=10"),
                   VERDICT_EXCEEDED, "over");
}

static void test_run_with_a_gap_keeps_no_budget(void **state)
{
    (void)state;
    assert_verdict(judge(PROFILE({"p", "f", "", 100}, {"q", "g", "", 9}),
                         with_gap_in_last(PROFILE({"p", "f", "", 100}, {"q", "g", "", 9})),
                         "inuse_space=10"),
                   VERDICT_UNDECIDED, "q may have made calls that were not seen");
}

/* ---- Bounds, on simulated runs */

#define RUNS 4000
#define TOTAL 1e7

static double normal(unsigned short *seed)
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static int poisson(double mean, unsigned short *seed)
{
    int count = -1;
    while (mean > 0) {
        mean += log(1 - erand48(seed));
        count++;
    }
    return count;
}

/* The number of samples of small blocks follows Poisson's law. */
static struct amount simulate(double total, double rate, unsigned short *seed)
{
    double mean = total / rate;
    double samples = mean < 1000 ? poisson(mean, seed) : round(mean + sqrt(mean) * normal(seed));
    struct estimate sum = {samples * rate, samples * rate * rate, 0};
    return (struct amount){sum.value, estimate_low(sum, 1), .high = estimate_high(sum, rate)};
}

struct outcomes {
    int exceeded, kept;
};

static struct outcomes judge_runs(double growth, double old_rate, double rate)
{
    unsigned short seed[3] = {1, 2, 3};
    struct outcomes outcomes = {0};
    struct comparison comparison = {.types[0].is_known = true};
    struct profile profile = {.comparison = &comparison};
    for (int run = 0; run < RUNS; run++) {
        comparison.types[0].before = simulate(TOTAL, old_rate, seed);
        comparison.types[0].after = simulate(TOTAL * (1 + growth), rate, seed);
        struct profile_verdict verdict = growth_verdict_measure(
            &profile, 0, (struct growth_terms){true, true, .percent = 5}, 0, 1);
        outcomes.exceeded += verdict.found.low > verdict.limit;
        outcomes.kept += verdict.found.high <= verdict.limit;
    }
    return outcomes;
}

static void test_capped_rate_catches_twice_the_limit_and_clears_no_growth(void **state)
{
    (void)state;
    double rate = (double)growth_verdict_rate(TOTAL, 0.05 * TOTAL, false);
    assert_int_equal(judge_runs(0.10, rate, rate).exceeded, RUNS);
    assert_int_equal(judge_runs(0, rate, rate).kept, RUNS);
    double relaxed = (double)growth_verdict_rate(TOTAL, 0.05 * TOTAL, true);
    assert_in_range(judge_runs(0.10, relaxed, relaxed).exceeded, 0.995 * RUNS, RUNS);
    assert_int_equal(judge_runs(0, relaxed, relaxed).exceeded, 0);
}

static void test_growth_at_the_limit_is_seldom_decided_however_coarse_the_baseline(void **state)
{
    (void)state;
    for (int samples = 5; samples <= 50000; samples *= 10) {
        struct outcomes outcomes = judge_runs(0.05, TOTAL / samples, 200);
        assert_in_range(outcomes.exceeded, 0, 0.03 * RUNS);
        assert_in_range(outcomes.kept, 0, 0.03 * RUNS);
    }
}

static void test_coarse_baseline_neither_fails_no_growth_nor_clears_twice_the_limit(void **state)
{
    (void)state;
    for (int samples = 5; samples <= 5000; samples *= 10) {
        assert_in_range(judge_runs(0, TOTAL / samples, 200).exceeded, 0, 0.002 * RUNS);
        assert_in_range(judge_runs(0.10, TOTAL / samples, 200).kept, 0, 0.002 * RUNS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_namesakes_in_two_directories_stay_apart_when_the_tree_moves),
        cmocka_unit_test(test_function_in_another_file_or_program_is_another_site),
        cmocka_unit_test(test_clone_without_debug_information_is_its_function),
        cmocka_unit_test(test_budget_is_on_the_total_and_holds_to_the_byte),
        cmocka_unit_test(test_only_growth_outside_a_gap_of_the_baseline_is_proven),
        cmocka_unit_test(test_run_with_a_gap_keeps_no_budget),
        cmocka_unit_test(test_capped_rate_catches_twice_the_limit_and_clears_no_growth),
        cmocka_unit_test(test_growth_at_the_limit_is_seldom_decided_however_coarse_the_baseline),
        cmocka_unit_test(test_coarse_baseline_neither_fails_no_growth_nor_clears_twice_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
