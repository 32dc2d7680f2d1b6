/* Runs the throttle against made-up loads, in made-up time. */
#include "base/clock.h"
#include "base/hash.h"
#include "probe/rate_control.h"

#include "tests/unit/unit.h"

#define SIZE 100

struct model {
    struct throttle throttle;
    struct rate_control control;
    struct heap *heap;
    uint64_t now, due, random;
    uint64_t size;
    double estimate; /* of the calls */
};

static int create_heap(void **state)
{
    *state = heap_create(NULL);
    return 0;
}

static int destroy_heap(void **state)
{
    heap_destroy(*state);
    return 0;
}

static void start_with(struct model *model, struct heap *heap, struct rate_policy policy)
{
    *model = (struct model){.heap = heap, .now = SECOND, .size = SIZE};
    rate_control_start(&model->control, &model->throttle, &policy, model->now);
}

static void start(struct model *model, struct heap *heap, uint64_t rate)
{
    start_with(model, heap, (struct rate_policy){rate, .cap = NO_RATE_CAP});
}

/* Returns how many samples were taken. */
static uint64_t run(struct model *model, uint64_t calls_a_second, uint64_t time)
{
    uint64_t samples = 0;
    for (uint64_t end = model->now + time; model->now < end;
         model->now += SECOND / calls_a_second) {
        if (model->now >= model->due)
            model->due = rate_control_tick(&model->control, model->now, model->heap);
        uint64_t weight = sampling_weight(model->size, model->throttle.rate,
                                          throttle_call_rate(&model->throttle));
        if (!sampling_chooses(model->size, weight, random_next(&model->random)))
            continue;
        samples++;
        model->estimate += (double)weight / (double)model->size;
        if (throttle_spend(&model->throttle, model->size))
            model->due = 0;
    }
    return samples;
}

static struct sampling_rate coarsest(const struct model *model)
{
    struct snapshot *snapshot = heap_snapshot(model->heap, NEVER);
    struct sampling_rate rate = snapshot->sampling.coarsest[SAMPLE_CUMULATIVE];
    snapshot_destroy(snapshot);
    return rate;
}

static void test_quiet_process_has_every_call_recorded(void **state)
{
    struct model model;
    start(&model, *state, RATE_AUTO);
    assert_int_equal(run(&model, 800, 100 * SECOND), 80000);
    assert_int_equal(coarsest(&model).bytes, 1);
}

static void test_any_load_gives_about_a_thousand_samples_a_second(void **state)
{
    for (uint64_t calls = 2000; calls <= 2000000; calls *= 10) {
        struct model model;
        start(&model, *state, RATE_AUTO);
        assert_in_range(run(&model, calls, 10 * SECOND), 9000, 11000);
    }
}

static void test_rate_is_back_at_one_within_a_second_of_a_burst(void **state)
{
    struct model model;
    start(&model, *state, RATE_AUTO);
    assert_in_range(run(&model, 50000000, 10 * MILLISECOND), 256, 700);
    run(&model, 100, SECOND);
    assert_int_equal(model.throttle.rate, 1);
}

static void test_estimate_is_unbiased_under_a_swinging_load(void **state)
{
    struct model model;
    start(&model, *state, RATE_AUTO);
    for (int swing = 0; swing < 2000; swing++) {
        run(&model, 1000000, 20 * MILLISECOND);
        run(&model, 100, SECOND);
    }
    assert_in_range(model.estimate, 0.98 * 2000 * 20100, 1.02 * 2000 * 20100);
}

static void test_fixed_rate_stays(void **state)
{
    struct model model;
    start(&model, *state, 1);
    assert_int_equal(run(&model, 100000, SECOND), 100000);
}

static void test_small_blocks_are_sampled_after_large_ones_have_raised_the_rate(void **state)
{
    struct model model;
    start(&model, *state, RATE_AUTO);
    model.size = 1 << 20;
    run(&model, 1000000, 2 * MILLISECOND);
    model.size = 1;
    assert_in_range(run(&model, 1000000, 10 * MILLISECOND), 10, 100);
}

static void test_caps_hold_however_busy_the_process_is(void **state)
{
    struct model model;
    start_with(&model, *state, (struct rate_policy){RATE_AUTO, .cap = {1000, UINT64_MAX}});
    assert_in_range(run(&model, 1000000, SECOND), 99000, 103000);
    assert_int_equal(coarsest(&model).bytes, 1000);
    start_with(&model, *state, (struct rate_policy){RATE_AUTO, .cap = {UINT64_MAX, 20}});
    assert_in_range(run(&model, 1000000, SECOND), 49000, 53000);
    assert_int_equal(coarsest(&model).calls, 20);
}

static void test_cap_gives_way_only_at_the_ceiling_on_cost(void **state)
{
    struct model model;
    start_with(&model, *state,
               (struct rate_policy){RATE_AUTO, {1000, UINT64_MAX}, .may_pass_cap = true});
    run(&model, 80000, 10 * SECOND);
    assert_int_equal(coarsest(&model).bytes, 1000);
    assert_in_range(run(&model, 1000000, 10 * SECOND), 9 * RATE_CONTROL_CEILING,
                    12 * RATE_CONTROL_CEILING);
    run(&model, 100, 2 * SECOND);
    assert_int_equal(model.throttle.rate, 1);
}

static void test_first_rates_keep_to_the_caps_and_fall_when_idle(void **state)
{
    struct model model;
    start_with(&model, *state, (struct rate_policy){RATE_AUTO, .cap = {4096, UINT64_MAX}});
    rate_control_start_at(&model.control, (struct sampling_rate){65536, 512}, model.heap);
    assert_int_equal(model.throttle.rate, 4096);
    assert_int_equal(throttle_call_rate(&model.throttle), 512);
    assert_int_equal(heap_coarsest_rate(model.heap), 4096);
    run(&model, 100, SECOND);
    assert_int_equal(run(&model, 100, SECOND), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_quiet_process_has_every_call_recorded, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_any_load_gives_about_a_thousand_samples_a_second,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_rate_is_back_at_one_within_a_second_of_a_burst,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_estimate_is_unbiased_under_a_swinging_load,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_first_rates_keep_to_the_caps_and_fall_when_idle,
                                        create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(test_fixed_rate_stays, create_heap, destroy_heap),
        cmocka_unit_test_setup_teardown(
            test_small_blocks_are_sampled_after_large_ones_have_raised_the_rate, create_heap,
            destroy_heap),
        cmocka_unit_test_setup_teardown(test_caps_hold_however_busy_the_process_is, create_heap,
                                        destroy_heap),
        cmocka_unit_test_setup_teardown(test_cap_gives_way_only_at_the_ceiling_on_cost, create_heap,
                                        destroy_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
