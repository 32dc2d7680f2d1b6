/* Which calls of mmap get a stack under a flood. */
#include "gate/strata.h"
#include "tests/unit/unit.h"

#define CALLS 1000000

struct outcome {
    uint64_t stacks, weights;
};

/* The calls are spread over so many strata, and over ten periods. */
static struct outcome flood(struct strata *strata, uint32_t spread)
{
    struct outcome outcome = {0};
    uint64_t random = 1;
    for (uint32_t i = 0; i < CALLS; i++) {
        if (i % (CALLS / 10) == 0)
            strata_begin_period(strata);
        uint32_t weight = strata_draw(strata, i % spread, random_next(&random));
        outcome.stacks += weight > 0;
        outcome.weights += weight;
    }
    return outcome;
}

static void few_stacks_stand_for_all_calls(void **state)
{
    (void)state;
    struct outcome narrow = flood(&(struct strata){0}, 1),
                   wide = flood(&(struct strata){0}, STRATA);
    assert_in_range(narrow.stacks, 3000, 5000);
    assert_in_range(narrow.weights, CALLS * 0.85, CALLS * 1.15);
    assert_in_range(wide.stacks, 40000, 80000);
    assert_in_range(wide.weights, CALLS * 0.95, CALLS * 1.05);
}

static void flood_leaves_another_stratum_its_stacks(void **state)
{
    (void)state;
    struct strata strata = {0};
    flood(&strata, 1);
    for (int i = 0; i < STRATUM_STACKS; i++)
        assert_int_equal(strata_draw(&strata, 1, UINT64_MAX), 1);
}

static void exact_mode_takes_every_stack(void **state)
{
    (void)state;
    assert_int_equal(flood(&(struct strata){.takes_all = true}, 1).stacks, CALLS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_stacks_stand_for_all_calls),
        cmocka_unit_test(flood_leaves_another_stratum_its_stacks),
        cmocka_unit_test(exact_mode_takes_every_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
