/* Trends of made-up runs, on a made-up clock. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/hash.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "output/site_ranking.h"
#include "output/summary/sites.h"
#include "report/builder.h"
#include "report/terminal.h"

#include "tests/unit/scratch.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define POLL (20 * MILLISECOND)
#define POLLS 500 /* ten seconds */
#define SEEDS 100

enum site_address {
    LEAK = 0x1100,
    CACHE = 0x1200,
    STEP = 0x1300,
    BUFFER = 0x1400,
};

static uint64_t now;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = clock_timespec(now);
    return 0;
}

static const struct module PROGRAM = {"/bin/program", .code = {0x1000, 0x2000}, .is_main = true};

struct fixture {
    void *directory;
    struct recording *recording;
    VEC(struct heap *) heaps;
    struct heap *heap; /* of the newest process, as is `info` */
    struct process_info *info;
    uint64_t last_id, rate, random;
    struct profile *profile;
    char said[8192];
};

static void pass_time(struct fixture *fixture, uint64_t time)
{
    now += time;
    heap_note_poll(fixture->heap, fixture->rate, 0);
}

static void add_process(struct fixture *fixture)
{
    fixture->heap = *VEC_PUSH(&fixture->heaps, heap_create(NULL));
    struct process_info info = {42, xstring("program"), .command = xstring("program")};
    fixture->info = &VEC_PUSH(&fixture->recording->processes, {.info = info})->info;
    pass_time(fixture, 0);
}

static void end_run(struct fixture *fixture)
{
    profile_destroy(fixture->profile);
    recording_destroy(fixture->recording);
    VEC_EACH (heap, &fixture->heaps)
        heap_destroy(*heap);
    VEC_FREE(&fixture->heaps);
    fixture->profile = NULL;
}

static void start_run(struct fixture *fixture, bool launched, uint64_t rate)
{
    end_run(fixture);
    now = SECOND + random_next(&fixture->random) % (1000 * SECOND);
    fixture->rate = rate;
    fixture->recording = xzalloc(1, sizeof *fixture->recording);
    fixture->recording->run =
        (struct run_info){"fast", rate, .launched = launched, .has_frees = true, .has_sizes = true};
    add_process(fixture);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = xzalloc(1, sizeof *fixture);
    return scratch_enter(&fixture->directory);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    int result = scratch_leave(&fixture->directory);
    end_run(fixture);
    free(fixture);
    return result;
}

/* Returns the block's id, or 0 if it got no sample. */
static uint64_t call(struct fixture *fixture, uint64_t site, struct allocation allocation)
{
    if (!sampling_chooses(allocation.size, fixture->rate, random_next(&fixture->random)))
        return 0;
    allocation.id = ++fixture->last_id;
    allocation.rate = fixture->rate;
    allocation.time = now;
    allocation.stack = (struct stack_trace){&(struct frame){&PROGRAM, site}, .depth = 1};
    heap_allocate(fixture->heap, &allocation);
    return allocation.id;
}

static uint64_t allocate(struct fixture *fixture, uint64_t site, uint64_t size)
{
    return call(fixture, site, (struct allocation){.size = size});
}

/* Gives the result of the two walks for one more size. */
static void walked(struct fixture *fixture, uint64_t size, uint64_t at_start, uint64_t at_end)
{
    VEC_PUSH(&fixture->info->sizes, {size, at_start, at_end});
}

static void rss_grew(struct fixture *fixture, uint64_t bytes)
{
    fixture->info->growth = (struct memory_growth){true, .anonymous = (int64_t)bytes};
}

static void build(struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->heaps.count; i++)
        fixture->recording->processes.items[i].snapshot =
            heap_snapshot(fixture->heaps.items[i], NEVER);
    struct namer *namer = namer_create_frugal();
    fixture->profile = builder_build(&(struct profile_settings){.default_type = INUSE_SPACE}, namer,
                                     fixture->recording, ALL_PROCESSES);
    namer_destroy(namer);
}

static const char *table(struct fixture *fixture)
{
    int original = dup(STDERR_FILENO), copy = open("stderr", O_RDWR | O_CREAT | O_TRUNC, 0600);
    dup2(copy, STDERR_FILENO);
    terminal_print(summary_add_sites, fixture->profile);
    dup2(original, STDERR_FILENO);
    memset(fixture->said, 0, sizeof fixture->said);
    assert_true(pread(copy, fixture->said, sizeof fixture->said - 1, 0) >= 0);
    close(copy);
    close(original);
    return fixture->said;
}

static void assert_table_says(struct fixture *fixture, const char *words)
{
    if (!strstr(table(fixture), words))
        fail_msg("no \"%s\" in:\n%s", words, fixture->said);
}

static uint64_t address_of(const struct fixture *fixture, const struct site_trend *trend)
{
    const struct profile_sample *sample = &fixture->profile->samples.items[trend->sample];
    return profile_location(fixture->profile, sample->stack.locations[0])->address;
}

/* A site without a sample has an empty one. */
static const struct site_trend *trend_at(const struct fixture *fixture, uint64_t site)
{
    static const struct site_trend NONE;
    VEC_EACH (trend, &fixture->profile->trends) {
        if (address_of(fixture, trend) == site)
            return trend;
    }
    return &NONE;
}

static void assert_mark(const struct fixture *fixture, uint64_t site, const char *mark)
{
    assert_string_equal(trend_mark_name(trend_at(fixture, site)->mark), mark);
}

static void assert_rank(const struct fixture *fixture, uint64_t site, size_t rank)
{
    assert_int_equal(address_of(fixture, &fixture->profile->trends.items[rank]), site);
}

static void assert_near(double value, double expected, double share)
{
    if (fabs(value - expected) > share * expected)
        fail_msg("%g is not within %g%% of %g", value, 100 * share, expected);
}

/* For ten seconds, each site gets so many blocks at every poll, and none is seen to be freed. */
static void drip(struct fixture *fixture, int leaks, uint64_t leak_size, int cached,
                 uint64_t cached_size)
{
    for (int poll = 0; poll < POLLS; poll++) {
        for (int i = 0; i < leaks; i++)
            allocate(fixture, LEAK, leak_size);
        for (int i = 0; i < cached; i++)
            allocate(fixture, CACHE, cached_size);
        pass_time(fixture, POLL);
    }
}

static void test_series_is_bounded_and_exact_over_a_long_run(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    uint64_t ids[1000] = {0};
    for (size_t second = 0; second < 100000; second++) {
        uint64_t *id = &ids[second % COUNT_OF(ids)];
        heap_free(fixture->heap, *id);
        *id = allocate(fixture, CACHE, second + 1);
        pass_time(fixture, SECOND);
    }
    build(fixture);
    const struct site_trend *trend = trend_at(fixture, CACHE);
    assert_in_range(trend->series.count, 17, 32);
    VEC_EACH (point, &trend->series) {
        double last = ceil((double)point->time / SECOND), first = fmax(last - 1000, 0);
        assert_near(point->bytes, (last * (last + 1) - first * (first + 1)) / 2, 1e-4);
    }
}

static void test_growth_ranks_above_a_step_and_work_in_flight(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    uint64_t buffer = 0;
    for (int poll = 0; poll < POLLS; poll++) {
        allocate(fixture, LEAK, KIB);
        if (poll == POLLS / 2)
            allocate(fixture, STEP, 20 * MIB);
        heap_free(fixture->heap, buffer);
        buffer = allocate(fixture, BUFFER, 10 * MIB);
        pass_time(fixture, POLL);
    }
    build(fixture);
    assert_near(trend_at(fixture, LEAK)->rate, 50 * KIB, 0.01);
    assert_mark(fixture, STEP, "level");
    assert_mark(fixture, BUFFER, "level");
    assert_rank(fixture, LEAK, 0);
    assert_rank(fixture, STEP, 1);
    assert_int_equal(address_of(fixture, sites_most_growth(fixture->profile)), STEP);
    assert_table_says(fixture, "500 KiB exact  growing ");
}

static void test_leak_that_begins_late_grows_and_one_that_ends_is_level(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    for (int poll = 0; poll < POLLS; poll++) {
        allocate(fixture, poll < POLLS * 2 / 3 ? CACHE : LEAK, KIB);
        if (poll == POLLS - 2)
            allocate(fixture, STEP, MIB);
        pass_time(fixture, POLL);
    }
    build(fixture);
    assert_mark(fixture, LEAK, "growing");
    assert_near(trend_at(fixture, LEAK)->rate, 50 * KIB, 0.15);
    assert_mark(fixture, CACHE, "level");
    assert_mark(fixture, STEP, "unknown");
}

static void test_short_run_claims_nothing(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    for (int poll = 0; poll < 10; poll++) {
        allocate(fixture, LEAK, KIB);
        pass_time(fixture, POLL);
    }
    build(fixture);
    assert_mark(fixture, LEAK, "unknown");
    assert_null(strstr(table(fixture), "trend"));
}

static void test_series_that_memory_cut_short_claims_nothing(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    uint64_t ids[POLLS / 2] = {allocate(fixture, CACHE, KIB)};
    heap_limit_growth(fixture->heap, GROWTH_LIVE_STACKS);
    for (size_t poll = 0; poll < POLLS; poll++) {
        heap_free(fixture->heap, ids[poll % COUNT_OF(ids)]);
        ids[poll % COUNT_OF(ids)] = allocate(fixture, CACHE, KIB);
        pass_time(fixture, POLL);
    }
    build(fixture);
    assert_mark(fixture, CACHE, "unknown");
    assert_int_equal(trend_at(fixture, CACHE)->series.count, 0);
}

static void test_sampling_error_makes_no_false_mark(void **state)
{
    struct fixture *fixture = *state;
    size_t found = 0, wrong = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        start_run(fixture, true, 64 * KIB);
        uint64_t ids[1000] = {0};
        for (size_t i = 0; i < 10 * POLLS; i++) {
            allocate(fixture, LEAK, KIB); /* 80 samples */
            allocate(fixture, STEP, 40);  /* a leak of 3 samples */
            heap_free(fixture->heap, ids[i % COUNT_OF(ids)]);
            ids[i % COUNT_OF(ids)] = allocate(fixture, CACHE, KIB);
            if (i % 10 == 0)
                pass_time(fixture, POLL);
        }
        build(fixture);
        found += trend_at(fixture, LEAK)->mark == TREND_GROWING;
        wrong += trend_at(fixture, LEAK)->mark == TREND_LEVEL;
        wrong += trend_at(fixture, STEP)->mark == TREND_LEVEL;
        wrong += trend_at(fixture, CACHE)->mark == TREND_GROWING;
    }
    assert_in_range(found, SEEDS * 95 / 100, SEEDS);
    assert_in_range(wrong, 0, 2);
}

static void test_sawtooth_and_random_load_do_not_grow(void **state)
{
    struct fixture *fixture = *state;
    size_t wrong = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        start_run(fixture, true, 1);
        uint64_t tooth = 0, buffer = 0, period = 20 + random_next(&fixture->random) % 130;
        for (uint64_t poll = 0; poll < POLLS; poll++) {
            heap_free(fixture->heap, tooth);
            tooth = allocate(fixture, CACHE, (poll % period + 1) * KIB);
            heap_free(fixture->heap, buffer);
            buffer = allocate(fixture, BUFFER, random_next(&fixture->random) % MIB);
            pass_time(fixture, POLL);
        }
        build(fixture);
        wrong += trend_at(fixture, CACHE)->mark == TREND_GROWING;
        wrong += trend_at(fixture, BUFFER)->mark == TREND_GROWING;
    }
    assert_in_range(wrong, 0, 2);
}

static void test_processes_that_come_and_go_do_not_grow(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, true, 1);
    for (int process = 0; process < 2000; process++) {
        add_process(fixture);
        allocate(fixture, BUFFER, KIB);
        pass_time(fixture, POLL);
    }
    build(fixture);
    assert_int_not_equal(trend_at(fixture, BUFFER)->mark, TREND_GROWING);
    assert_int_equal(trend_at(fixture, BUFFER)->series.items[5].bytes, KIB);
}

static void test_turnover_ranks_below_all_growth(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    allocate(fixture, STEP, 100);
    drip(fixture, 1, 1000, 1, 20000);
    walked(fixture, 104, 0, 1);
    walked(fixture, 1000, 7, 7 + POLLS);
    walked(fixture, 20008, 10000, 10001);
    build(fixture);
    assert_mark(fixture, LEAK, "growing");
    assert_mark(fixture, CACHE, "turnover");
    assert_rank(fixture, CACHE, 2);
    assert_int_equal(address_of(fixture, sites_most_growth(fixture->profile)), LEAK);
    assert_table_says(fixture, "Of the 10 MiB in use, 9.5 MiB is turnover");
}

static void test_largest_site_is_shown_however_it_ranks(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    for (uint64_t site = 0; site < 20; site++)
        allocate(fixture, STEP + site, 100);
    drip(fixture, 0, 0, 1, 20000);
    walked(fixture, 104, 0, 20);
    walked(fixture, 20008, 10000, 10025);
    build(fixture);
    assert_table_says(fixture, "9.5 MiB exact  turnover, +488.3 KiB");
    assert_table_says(fixture, "and 10 more");
}

static void test_cache_that_also_grows_has_its_net_rate(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    drip(fixture, 0, 0, 2, 1000);
    walked(fixture, 1000, 5000, 5000 + POLLS);
    build(fixture);
    assert_mark(fixture, CACHE, "growing");
    assert_near(trend_at(fixture, CACHE)->rate, 50000, 0.01);
}

static void test_sites_that_share_a_size_are_unknown_unless_it_grew_by_both(void **state)
{
    struct fixture *fixture = *state;
    for (uint64_t growing = 1; growing <= 2; growing++) {
        start_run(fixture, false, 1);
        drip(fixture, 1, 20000, 1, 20000);
        walked(fixture, 20008, 10000, 10000 + growing * POLLS);
        rss_grew(fixture, growing * POLLS * 20000);
        build(fixture);
        assert_mark(fixture, LEAK, growing == 2 ? "growing" : "unknown");
        assert_mark(fixture, CACHE, growing == 2 ? "growing" : "unknown");
    }
}

static void test_leak_is_not_turnover_where_the_walks_may_mislead(void **state)
{
    static const struct size_change WALKS[][2] = {
        {{1000, 900, 900}, {1016, 0, POLLS}},  /* its blocks got a larger size */
        {{1000, 5000, 1000}, {1016, 0, 0}},    /* many older blocks were freed */
        {{1000, 3, 3}, {1016, 0, 0}},          /* another allocator has its blocks */
        {{16, 900, 900}, {MIB, POLLS, POLLS}}, /* the same */
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(WALKS); i++) {
        start_run(fixture, false, 1);
        drip(fixture, 1, 1000, 0, 0);
        VEC_PUSH(&fixture->info->sizes, WALKS[i][0]);
        VEC_PUSH(&fixture->info->sizes, WALKS[i][1]);
        build(fixture);
        assert_mark(fixture, LEAK, "unknown");
    }
}

static void test_burst_before_the_first_walk_is_not_turnover(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    for (int i = 0; i < 1000; i++)
        allocate(fixture, STEP, 20000);
    fixture->info->sizes_since = now + POLL;
    drip(fixture, 0, 0, 0, 0);
    walked(fixture, 20008, 1000, 1000);
    rss_grew(fixture, 20 * MIB);
    build(fixture);
    assert_mark(fixture, STEP, "level");
    assert_near(trend_at(fixture, STEP)->growth, 20e6, 0);
}

static void test_sampled_blocks_of_many_sizes_are_told_apart(void **state)
{
    struct fixture *fixture = *state;
    size_t right = 0, wrong = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        bool leaks = seed % 2;
        start_run(fixture, false, seed % 4 < 2 ? 256 * KIB : 8 * MIB);
        for (uint64_t size = 16; size <= 16 * KIB; size += 16)
            walked(fixture, size, 100, 100);
        struct size_change *sizes = fixture->info->sizes.items;
        for (int i = 0; i < 10 * POLLS; i++) {
            struct size_change *size = &sizes[random_next(&fixture->random) % KIB];
            allocate(fixture, CACHE, size->size);
            size->at_end++;
            sizes[random_next(&fixture->random) % KIB].at_end -= !leaks;
            if (i % 10 == 0)
                pass_time(fixture, POLL);
        }
        build(fixture);
        enum trend_mark mark = trend_at(fixture, CACHE)->mark;
        right += fixture->rate < MIB && mark == (leaks ? TREND_GROWING : TREND_TURNOVER);
        wrong += mark == (leaks ? TREND_TURNOVER : TREND_GROWING);
    }
    assert_in_range(right, SEEDS / 2 * 9 / 10, SEEDS);
    assert_int_equal(wrong, 0);
}

static void test_without_a_walk_only_the_rss_confirms_growth(void **state)
{
    struct fixture *fixture = *state;
    for (uint64_t grown = 0; grown <= 10; grown += 10) {
        start_run(fixture, false, 1);
        drip(fixture, 1, 20000, 0, 0);
        rss_grew(fixture, grown * MIB);
        build(fixture);
        assert_mark(fixture, LEAK, grown ? "growing" : "unknown");
        assert_int_equal(strstr(table(fixture), "may be growth or turnover") == NULL, grown > 0);
    }
}

static void test_older_block_grows_by_the_difference(void **state)
{
    struct fixture *fixture = *state;
    for (int walks = 0; walks <= 1; walks++) {
        start_run(fixture, false, 1);
        uint64_t id = 0, size = 100 * MIB;
        for (int poll = 0; poll < POLLS; poll++) {
            size += 20 * KIB;
            id = call(fixture, BUFFER,
                      (struct allocation){.size = size, .resizes = true, .old_id = id});
            pass_time(fixture, POLL);
        }
        if (walks) {
            walked(fixture, 100 * MIB, 1, 0);
            walked(fixture, size, 0, 1);
        }
        rss_grew(fixture, size - 100 * MIB);
        build(fixture);
        assert_mark(fixture, BUFFER, "growing");
        assert_near(trend_at(fixture, BUFFER)->growth, POLLS * 20 * KIB, 0.01);
        assert_near(trend_at(fixture, BUFFER)->rate, 1000 * KIB, 0.01);
        assert_table_says(fixture, "100 MiB is not growth");
    }
}

static void test_turnover_elsewhere_is_not_taken_off_a_resized_block(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    call(fixture, BUFFER, (struct allocation){.size = 2 * MIB, .resizes = true});
    drip(fixture, 0, 0, 1, 20000);
    rss_grew(fixture, 2 * MIB);
    build(fixture);
    VEC_EACH (trend, &fixture->profile->trends)
        assert_int_equal(trend->replaced + trend->carried, 0);
    assert_null(sites_most_growth(fixture->profile));
}

static void test_only_site_is_the_cause_even_if_it_is_partly_turnover(void **state)
{
    struct fixture *fixture = *state;
    start_run(fixture, false, 1);
    drip(fixture, 0, 0, 1, 20000);
    rss_grew(fixture, 2 * MIB);
    build(fixture);
    assert_ptr_equal(sites_most_growth(fixture->profile), trend_at(fixture, CACHE));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_series_is_bounded_and_exact_over_a_long_run),
        TEST(test_growth_ranks_above_a_step_and_work_in_flight),
        TEST(test_leak_that_begins_late_grows_and_one_that_ends_is_level),
        TEST(test_short_run_claims_nothing),
        TEST(test_series_that_memory_cut_short_claims_nothing),
        TEST(test_sampling_error_makes_no_false_mark),
        TEST(test_sawtooth_and_random_load_do_not_grow),
        TEST(test_processes_that_come_and_go_do_not_grow),
        TEST(test_turnover_ranks_below_all_growth),
        TEST(test_largest_site_is_shown_however_it_ranks),
        TEST(test_cache_that_also_grows_has_its_net_rate),
        TEST(test_sites_that_share_a_size_are_unknown_unless_it_grew_by_both),
        TEST(test_leak_is_not_turnover_where_the_walks_may_mislead),
        TEST(test_burst_before_the_first_walk_is_not_turnover),
        TEST(test_sampled_blocks_of_many_sizes_are_told_apart),
        TEST(test_without_a_walk_only_the_rss_confirms_growth),
        TEST(test_older_block_grows_by_the_difference),
        TEST(test_turnover_elsewhere_is_not_taken_off_a_resized_block),
        TEST(test_only_site_is_the_cause_even_if_it_is_partly_turnover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
