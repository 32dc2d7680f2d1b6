#include <stdio.h>

#include "report/ended/merged_profile.h"
#include "report/ended/notable.h"
#include "report/locations.h"

#include "tests/unit/unit.h"

/* A profile with the one type inuse_space, and the recording that it would be of. */
struct batch {
    struct profile *profile;
    struct recording recording;
    struct snapshot snapshot;
};

static struct profile *create_profile(void)
{
    struct profile *profile = profile_create();
    VEC_PUSH(&profile->types, SAMPLE_TYPES[INUSE_SPACE]);
    return profile;
}

static void add_process(struct batch *batch, const char *name, struct amount total)
{
    struct process_info info = {(pid_t)batch->profile->processes.count + 1, (char *)name,
                                .command = (char *)name};
    profile_add_process(batch->profile, &info)->totals[0] = total;
    VEC_PUSH(&batch->recording.processes,
             {.snapshot = &batch->snapshot, .handle = xzalloc(1, sizeof(struct process_handle))});
}

/* Adds one byte to the newest process, at a function of that name. */
static void add_sample(struct batch *batch, const char *function)
{
    struct profile *profile = batch->profile;
    locations_set_name(profile, VEC_PUSH(&profile->locations, {0}), function);
    uint32_t id = (uint32_t)profile->locations.count;
    struct profile_value one = {1, .seen = 1};
    VEC_PUSH(&profile->samples, {.stack = {xcopy(&id, sizeof id), .depth = 1},
                                 .values = xcopy(&one, sizeof one),
                                 .process = (uint32_t)profile->processes.count - 1,
                                 .row = id});
}

static void release(struct batch *batch)
{
    VEC_EACH (process, &batch->recording.processes)
        free(process->handle);
    VEC_FREE(&batch->recording.processes);
    profile_destroy(batch->profile);
}

/* Releases the batch, and returns a profile of only the groups. */
static struct profile *merge_all(struct batch *batch)
{
    size_t count = batch->recording.processes.count;
    bool *may_merge = memset(xzalloc(count, sizeof *may_merge), true, count);
    struct merged *merged = merged_copy(NULL);
    merged_add(merged, &batch->recording, batch->profile, may_merge);
    struct profile *profile = create_profile();
    merged_profile_add_groups(profile, merged, NULL, &(struct pooled_sums){0});
    merged_profile_add_warnings(profile, merged);
    merged_release(merged);
    free(may_merge);
    release(batch);
    return profile;
}

static struct amount exactly(double value)
{
    return (struct amount){value, value, .high = value};
}

static void test_group_keeps_the_highest_bounds_of_its_processes(void **state)
{
    (void)state;
    struct batch batch = {.profile = create_profile()};
    add_process(&batch, "example", exactly(1));
    add_process(&batch, "example", (struct amount){60, 10, .high = 900});
    add_process(&batch, "example", (struct amount){50, 40, .high = 70});
    add_process(&batch, "example", exactly(20));
    struct profile *profile = merge_all(&batch);
    const struct profile_process *group = profile->processes.items;
    struct amount judged = profile_judged(group, 0);
    assert_int_equal(group->info.merged_count, 3);
    assert_true(judged.value == 50 && judged.low == 40 && judged.high == 900);
    assert_int_equal(group->highest->unsuppressed_pid, 3);
    assert_int_equal(group->highest->sampled, 2);
    assert_true(group->totals->value == 130);
    profile_destroy(profile);
}

static void test_doubt_about_some_processes_does_not_spread(void **state)
{
    (void)state;
    struct batch batch = {.profile = create_profile()};
    for (size_t i = 0; i < 6; i++) {
        add_process(&batch, "same", exactly(1));
        batch.profile->processes.items[i].sampling.has_unseen_calls = i % 2;
    }
    struct profile *profile = merge_all(&batch);
    assert_int_equal(profile->processes.count, 2);
    assert_false(profile->processes.items[0].totals->is_incomplete);
    assert_true(profile->processes.items[1].totals->is_incomplete);
    profile_destroy(profile);
}

static void test_programs_beyond_the_limit_share_a_group(void **state)
{
    (void)state;
    struct batch batch = {.profile = create_profile()};
    for (int i = 0; i < 1100; i++) {
        char name[16];
        snprintf(name, sizeof name, "test%d", i);
        add_process(&batch, name, exactly(1));
    }
    struct profile *profile = merge_all(&batch);
    assert_int_equal(profile->processes.count, 1);
    assert_string_equal(profile->processes.items->info.name, "[other programs]");
    assert_int_equal(profile_count_merged(profile), 99);
    profile_destroy(profile);
}

static void test_stacks_beyond_the_limit_still_count(void **state)
{
    (void)state;
    struct batch batch = {.profile = create_profile()};
    add_process(&batch, "wide", exactly(0));
    add_process(&batch, "wide", exactly(100050));
    for (int i = 0; i < 100050; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        add_sample(&batch, name);
    }
    struct profile *profile = merge_all(&batch);
    assert_int_equal(profile->samples.count, 100001);
    const struct profile_sample *rest = &profile->samples.items[100000];
    assert_int_equal(rest->values->value, 50);
    assert_int_equal(profile_location(profile, rest->stack.locations[0])->address, FRAME_TOO_MANY);
    assert_true(amount_is_exact(*profile->processes.items->totals));
    assert_int_equal(profile->run.warnings.count, 1);
    profile_destroy(profile);
}

static void test_larger_process_takes_the_place_of_the_smallest(void **state)
{
    (void)state;
    struct batch batch = {.profile = create_profile()};
    struct largest_processes largest = {0};
    for (size_t i = 0; i <= LARGEST_KEPT; i++) {
        add_process(&batch, "growing", exactly((double)i + 1));
        notable_rank(&largest, batch.profile, &batch.profile->processes.items[i],
                     batch.recording.processes.items[i].handle);
    }
    for (size_t i = 0; i <= LARGEST_KEPT; i++)
        assert_true(notable_is_ranked(&largest, batch.recording.processes.items[i].handle) ==
                    (i > 0));
    release(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_group_keeps_the_highest_bounds_of_its_processes),
        cmocka_unit_test(test_doubt_about_some_processes_does_not_spread),
        cmocka_unit_test(test_programs_beyond_the_limit_share_a_group),
        cmocka_unit_test(test_stacks_beyond_the_limit_still_count),
        cmocka_unit_test(test_larger_process_takes_the_place_of_the_smallest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
