/* Runs the throttle against made-up loads, in made-up time. */
#include "base/clock.h"
#include "base/hash.h"
#include "probe/rate_control.h"

#include "tests/unit/unit.h"

#define SIZE 100

struct model {
    struct throttle throttle;
    struct rate_control control;
    struct rate_history rates;
    uint64_t now, due, random;
    double estimate; /* of the calls */
};

static void start(struct model *model, uint64_t rate)
{
    *model = (struct model){.now = SECOND};
    rate_control_start(&model->control, &model->throttle, rate, model->now);
}

/* Returns how many samples were taken. */
static uint64_t run(struct model *model, uint64_t calls_a_second, uint64_t time)
{
    uint64_t samples = 0;
    for (uint64_t end = model->now + time; model->now < end;
         model->now += SECOND / calls_a_second) {
        if (model->now >= model->due)
            model->due = rate_control_tick(&model->control, model->now, &model->rates);
        uint64_t rate = model->throttle.rate;
        if (!sampling_chooses(SIZE, rate, random_next(&model->random)))
            continue;
        samples++;
        model->estimate += 1 / sampling_probability(SIZE, rate);
        if (throttle_take(&model->throttle))
            model->due = 0;
    }
    return samples;
}

static void test_quiet_process_has_every_call_recorded(void **state)
{
    (void)state;
    struct model model;
    start(&model, RATE_AUTO);
    assert_int_equal(run(&model, 800, 100 * SECOND), 80000);
    assert_int_equal(model.rates.highest, 1);
}

static void test_any_load_gives_about_a_thousand_samples_a_second(void **state)
{
    (void)state;
    for (uint64_t calls = 2000; calls <= 2000000; calls *= 10) {
        struct model model;
        start(&model, RATE_AUTO);
        assert_in_range(run(&model, calls, 10 * SECOND), 9000, 11000);
    }
}

static void test_rate_is_back_at_one_within_a_second_of_a_burst(void **state)
{
    (void)state;
    struct model model;
    start(&model, RATE_AUTO);
    assert_in_range(run(&model, 50000000, 10 * MILLISECOND), 256, THROTTLE_TOKENS);
    run(&model, 100, SECOND);
    assert_int_equal(model.throttle.rate, 1);
}

static void test_estimate_is_unbiased_under_a_swinging_load(void **state)
{
    (void)state;
    struct model model;
    start(&model, RATE_AUTO);
    for (int swing = 0; swing < 2000; swing++) {
        run(&model, 1000000, 20 * MILLISECOND);
        run(&model, 100, SECOND);
    }
    assert_in_range(model.estimate, 0.98 * 2000 * 20100, 1.02 * 2000 * 20100);
}

static void test_fixed_rate_stays(void **state)
{
    (void)state;
    struct model model;
    start(&model, 1);
    assert_int_equal(run(&model, 100000, SECOND), 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quiet_process_has_every_call_recorded),
        cmocka_unit_test(test_any_load_gives_about_a_thousand_samples_a_second),
        cmocka_unit_test(test_rate_is_back_at_one_within_a_second_of_a_burst),
        cmocka_unit_test(test_estimate_is_unbiased_under_a_swinging_load),
        cmocka_unit_test(test_fixed_rate_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
