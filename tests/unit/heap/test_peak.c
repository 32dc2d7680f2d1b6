/* The peak of made-up loads, sampled at a fixed rate with a fixed seed. */
#include "base/hash.h"
#include "base/vec.h"
#include "heap/heap.h"
#include "heap/sampling.h"

#include "tests/unit/unit.h"

enum {
    SIZE = 100,
    BLOCKS = 2000,
    RUNS = 100,
};

struct load {
    struct heap *heap;
    uint64_t random, last_id;
};

static uint64_t allocate(struct load *load, uint64_t size, uint64_t rate)
{
    struct stack_trace stack = {&(struct frame){NULL, size}, .depth = 1};
    if (sampling_chooses(size, rate, random_next(&load->random)))
        heap_allocate(load->heap, &(struct allocation){load->last_id + 1, size, rate, stack,
                                                       .time = load->random});
    return ++load->last_id;
}

/* Destroys the heap. Its rows must add up to the peak that its gauge found. */
static struct amount finish(struct load *load)
{
    struct snapshot *snapshot = heap_snapshot(load->heap, UINT64_MAX);
    struct estimate sum = snapshot_total(snapshot, PEAK_SPACE);
    struct amount peak = sampling_bound_total(&snapshot->sampling, &SAMPLE_TYPES[PEAK_SPACE], sum);
    assert_true(sum.value == peak.value);
    snapshot_destroy(snapshot);
    heap_destroy(load->heap);
    return peak;
}

/* Fills a cache, replaces all of it so many times, and empties it. */
static struct amount run_cache(uint64_t seed, uint64_t rate, uint64_t turnovers)
{
    struct load load = {heap_create(NULL), .random = hash_mix(seed)};
    for (uint64_t i = 1; i <= (turnovers + 2) * BLOCKS; i++) {
        if (i > BLOCKS)
            heap_free(load.heap, i - BLOCKS);
        if (i <= (turnovers + 1) * BLOCKS)
            allocate(&load, SIZE, rate);
    }
    return finish(&load);
}

/* The plain maximum of this plateau is too high by over two standard errors. */
static void test_peak_is_unbiased_and_within_its_bounds_however_long_it_lasts(void **state)
{
    (void)state;
    const uint64_t rates[] = {110, 200, 5000}, turnovers[] = {0, 30};
    for (size_t i = 0; i < COUNT_OF(rates) * COUNT_OF(turnovers); i++) {
        uint64_t rate = rates[i / 2];
        double truth = SIZE * BLOCKS, sum = 0;
        int covered = 0;
        for (uint64_t seed = 0; seed < RUNS; seed++) {
            struct amount peak = run_cache(seed, rate, turnovers[i % 2]);
            sum += peak.value;
            covered += peak.low <= truth && truth <= peak.high;
        }
        assert_in_range(covered, 0.9 * RUNS, RUNS);
        assert_true(fabs(sum / RUNS - truth) < 0.3 * sqrt(truth * (double)(rate - SIZE)));
    }
}

static void test_heavy_samples_of_later_churn_do_not_pass_for_the_peak(void **state)
{
    (void)state;
    struct load load = {heap_create(NULL), .random = 1};
    for (int i = 0; i < BLOCKS; i++)
        allocate(&load, SIZE, 2 * SIZE);
    for (uint64_t id = 1; id <= BLOCKS; id++)
        heap_free(load.heap, id);
    for (int i = 0; i < 100000; i++)
        heap_free(load.heap, allocate(&load, 1000, 10 * SIZE * BLOCKS));
    assert_in_range(finish(&load).value, 0.9 * SIZE * BLOCKS, 1.1 * SIZE * BLOCKS);
}

/* Each of two processes holds a block for a moment, with so many rounds of polls in between. */
static struct peak two_spikes(int rounds)
{
    struct gauge all = {0};
    struct load loads[] = {{.heap = heap_create(&all)}, {.heap = heap_create(&all), .last_id = 9}};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        heap_free(loads[i].heap, allocate(&loads[i], SIZE, 1));
        for (int round = 0; round < rounds; round++)
            gauge_end_round(&all);
    }
    heap_destroy(loads[0].heap);
    heap_destroy(loads[1].heap);
    return gauge_peak(&all);
}

static void test_spikes_that_were_read_together_may_have_overlapped(void **state)
{
    (void)state;
    assert_true(two_spikes(0).found.value == SIZE && two_spikes(0).highest.value == 2 * SIZE);
    assert_true(two_spikes(3).found.value == SIZE && two_spikes(3).highest.value == SIZE);
}

enum {
    PROCESSES = 4,
    STEPS = 60,
};

/* A process whose events wait to be read. It holds `held` blocks, of which `read` are known. */
struct unread {
    struct heap *heap;
    uint64_t held, read;
    bool allocates[STEPS];
    size_t count;
};

static void read_events(struct unread *process)
{
    struct stack_trace stack = {&(struct frame){NULL, 1}, .depth = 1};
    for (size_t i = 0; i < process->count; i++) {
        if (process->allocates[i])
            heap_allocate(process->heap,
                          &(struct allocation){++process->read, 1, 1, .stack = stack});
        else
            heap_free(process->heap, process->read--);
    }
    process->count = 0;
}

/* Events, the polls of a round and polls out of turn are shuffled. Returns whether the bounds met.
 */
static bool check_shuffled_run(uint64_t random)
{
    struct gauge all = {0};
    struct unread processes[PROCESSES] = {0};
    for (size_t i = 0; i < PROCESSES; i++)
        processes[i].heap = heap_create(&all);
    double now = 0, truth = 0;
    uint64_t polls = 0, pace = 1 + random_next(&random) % 40;
    for (int step = 0; step < STEPS; step++) {
        struct unread *process = &processes[random_next(&random) % PROCESSES];
        bool allocates = !process->held || random_next(&random) % 5 < 2;
        process->allocates[process->count++] = allocates;
        process->held = allocates ? process->held + 1 : process->held - 1;
        truth = fmax(truth, now += allocates ? 1 : -1);
        if (random_next(&random) % 8 == 0)
            read_events(process);
        for (uint64_t turns = random_next(&random) % pace / 2; turns > 0; turns--) {
            read_events(&processes[polls % PROCESSES]);
            if (++polls % PROCESSES == 0)
                gauge_end_round(&all);
        }
    }
    for (size_t i = 0; i < PROCESSES; i++) {
        read_events(&processes[i]);
        heap_destroy(processes[i].heap);
    }
    struct amount peak = sampling_bound_total(&(struct sampling_info){.peak = gauge_peak(&all)},
                                              &SAMPLE_TYPES[PEAK_SPACE], (struct estimate){0});
    assert_true(peak.low <= truth && truth <= peak.high);
    return amount_is_exact(peak);
}

static void test_bounds_of_a_combined_peak_hold_in_any_order_of_reading(void **state)
{
    (void)state;
    int exact = 0;
    for (uint64_t seed = 1; seed <= 2000; seed++)
        exact += check_shuffled_run(hash_mix(seed));
    assert_in_range(exact, 100, 1900);
}

static void test_many_figures_share_the_risk_of_one(void **state)
{
    (void)state;
    struct estimate sum = {1e12, 1e12, 0};
    assert_in_range(1e12 - estimate_low(sum, 1), 1.99e6, 2.01e6);
    assert_in_range(1e12 - estimate_low(sum, 2), 2.27e6, 2.29e6);
    assert_in_range(1e12 - estimate_low(sum, 1000), 4.07e6, 4.09e6);
}

/* Three processes allocate and free at random, mostly with certain samples. */
static void change_at_random(bool in_batches, struct gauge *whole, struct peak parts[3])
{
    struct load loads[3];
    VEC(uint64_t) live[3] = {0};
    for (size_t i = 0; i < 3; i++)
        loads[i] = (struct load){heap_create(whole), .random = i};
    for (uint64_t random = 0, turn = 0; turn < 900; turn++) {
        struct load *load = &loads[turn % 3];
        typeof(*live) *ids = &live[turn % 3];
        uint64_t rate = turn > 450 && turn % 50 == 0 ? 300 : 1, bias = random_next(&random) % 3;
        if (in_batches)
            heap_begin_batch(load->heap);
        for (uint64_t steps = random_next(&random) % 60; steps > 0; steps--) {
            size_t index = random_next(&random) % max_u64(ids->count, 1);
            if (!ids->count || random_next(&random) % 10 < 4 + bias) {
                VEC_PUSH(ids, allocate(load, random_next(&random) % 500, rate));
                continue;
            }
            heap_free(load->heap, ids->items[index]);
            VEC_SWAP_OUT(ids, index);
        }
        if (in_batches)
            heap_end_batch(load->heap);
        if (turn % 3 == 2)
            gauge_end_round(whole);
    }
    for (size_t i = 0; i < 3; i++) {
        struct snapshot *snapshot = heap_snapshot(loads[i].heap, UINT64_MAX);
        parts[i] = snapshot->sampling.peak;
        snapshot_destroy(snapshot);
        finish(&loads[i]);
        VEC_FREE(&live[i]);
    }
}

static void test_batches_change_no_peak(void **state)
{
    (void)state;
    struct peak peaks[2][4];
    for (int in_batches = 0; in_batches < 2; in_batches++) {
        struct gauge whole = {0};
        change_at_random(in_batches, &whole, peaks[in_batches]);
        peaks[in_batches][3] = gauge_peak(&whole);
    }
    assert_true(peaks[0][3].by_order > 0);
    assert_memory_equal(peaks[0], peaks[1], sizeof peaks[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_peak_is_unbiased_and_within_its_bounds_however_long_it_lasts),
        cmocka_unit_test(test_heavy_samples_of_later_churn_do_not_pass_for_the_peak),
        cmocka_unit_test(test_spikes_that_were_read_together_may_have_overlapped),
        cmocka_unit_test(test_bounds_of_a_combined_peak_hold_in_any_order_of_reading),
        cmocka_unit_test(test_many_figures_share_the_risk_of_one),
        cmocka_unit_test(test_batches_change_no_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
