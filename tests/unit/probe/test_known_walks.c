/* The tree of walks, as the tracer writes it and the gate reads it. */
#include <pthread.h>

#include "probe/fast/known_walks.h"

#include "tests/unit/unit.h"

#define DEPTH 12
#define PC 0x1234
#define SP 0x7000

/* A call with one word for each frame. Each word is a bit of the call's number, and says where the
 * next one lies. */
struct call {
    struct frame_registers registers;
    uint64_t words[2 * DEPTH];
    struct stack stack;
};

static void add_input(struct stack *stack, uint32_t source, uint64_t value)
{
    stack->inputs.sources[stack->inputs.count] = source;
    stack->inputs.values[stack->inputs.count++] = value;
}

static struct call call_of(uint64_t number)
{
    struct call call = {.stack = {.depth = 1, .frames = {{NULL, number}}}};
    call.stack.inputs.are_complete = true;
    add_input(&call.stack, WALK_REGISTER + CPU_FRAME_PC, call.registers.value[CPU_FRAME_PC] = PC);
    add_input(&call.stack, WALK_REGISTER + CPU_FRAME_SP,
              call.registers.value[CPU_FRAME_SP] = SP + (number >> DEPTH) * 16);
    for (uint32_t frame = 0, at = 0; frame < DEPTH; frame++) {
        add_input(&call.stack, at * sizeof *call.words, call.words[at] = number >> frame & 1);
        at += 1 + (uint32_t)call.words[at];
    }
    return call;
}

static void learn(struct known_walks *walks, enum walk_kind kind, const struct call *call)
{
    for (int sighting = 0; sighting < 2; sighting++)
        known_walks_learn(walks, kind, &call->stack, false);
}

static uint32_t match(const struct known_walks *walks, enum walk_kind kind, const struct call *call)
{
    return walks_match(walks->published, kind, &call->registers, (const uint8_t *)call->words,
                       sizeof call->words);
}

static struct known_walks create(void)
{
    return (struct known_walks){.published = xzalloc(1, sizeof(struct gate_walks))};
}

static void destroy(struct known_walks *walks)
{
    known_walks_clear(walks);
    free(walks->published);
}

static void test_call_matches_its_own_walk_and_no_other(void **state)
{
    (void)state;
    struct known_walks walks = create();
    for (uint64_t number = 0; number < 20000; number += 3) {
        struct call call = call_of(number);
        learn(&walks, WALK_WHOLE, &call);
        learn(&walks, WALK_WHOLE, &call);
    }
    assert_int_equal(walks.all.count, 6667);
    for (uint64_t number = 0; number < 20000; number++) {
        struct call call = call_of(number);
        const struct known_walk *walk = known_walks_find(&walks, match(&walks, WALK_WHOLE, &call));
        assert_int_equal(walk ? walk->stack.frames[0].address : UINT64_MAX,
                         number % 3 ? UINT64_MAX : number);
        assert_int_equal(match(&walks, WALK_INNER, &call), 0);
    }
    destroy(&walks);
}

static void test_only_a_walk_that_recurs_and_can_be_repeated_is_published(void **state)
{
    (void)state;
    struct known_walks walks = create();
    struct call call = call_of(1);
    known_walks_learn(&walks, WALK_WHOLE, &call.stack, false);
    call.stack.inputs.are_complete = false;
    learn(&walks, WALK_WHOLE, &call);
    call.stack.inputs.are_complete = call.stack.truncated = true;
    learn(&walks, WALK_INNER, &call);
    call.stack.read_outside_copy = true;
    learn(&walks, WALK_WHOLE, &call);
    assert_int_equal(walks.all.count, 0);
    learn(&walks, WALK_INNER, &call);
    assert_int_equal(match(&walks, WALK_INNER, &call), 1);
    destroy(&walks);
}

static void test_full_table_takes_walks_again_once_it_is_cleared(void **state)
{
    (void)state;
    struct known_walks walks = create();
    struct call call;
    for (uint64_t number = 0; !walks.is_full; number++) {
        call = call_of(number);
        learn(&walks, WALK_WHOLE, &call);
    }
    assert_int_equal(match(&walks, WALK_WHOLE, &call), 0);
    struct call first = call_of(0);
    known_walks_withdraw(&walks);
    assert_int_equal(match(&walks, WALK_WHOLE, &first), 0);
    assert_non_null(known_walks_find(&walks, 1));
    known_walks_clear(&walks);
    learn(&walks, WALK_WHOLE, &call);
    assert_int_equal(match(&walks, WALK_WHOLE, &call), 1);
    assert_int_equal(match(&walks, WALK_WHOLE, &first), 0);
    destroy(&walks);
}

struct reader {
    struct known_walks *walks;
    atomic_bool is_enough;
    _Atomic uint64_t matches[3]; /* by the number of the walk */
};

static void *match_all_the_time(void *context)
{
    struct reader *reader = context;
    struct call call = call_of(0);
    while (!reader->is_enough)
        reader->matches[match(reader->walks, WALK_WHOLE, &call)]++;
    return NULL;
}

/* The reader's own walk is always the first. In other rounds, a walk that differs from it only in
 * its first steps ends in the same place, and is the second. */
static void test_reader_never_takes_the_steps_that_replace_its_own(void **state)
{
    (void)state;
    struct known_walks walks = create();
    struct reader reader = {.walks = &walks};
    struct call own = call_of(0), other = call_of(1 << DEPTH);
    pthread_t thread;
    learn(&walks, WALK_WHOLE, &own);
    assert_int_equal(pthread_create(&thread, NULL, match_all_the_time, &reader), 0);
    while (!reader.matches[1])
        sched_yield();
    for (int round = 0; round < 20000; round++) {
        known_walks_withdraw(&walks);
        known_walks_clear(&walks);
        if (round % 2)
            VEC_PUSH(&walks.all, {0});
        learn(&walks, WALK_WHOLE, round % 2 ? &other : &own);
    }
    reader.is_enough = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(reader.matches[2], 0);
    destroy(&walks);
}

static void test_walk_does_not_match_beyond_the_readable_stack(void **state)
{
    (void)state;
    struct known_walks walks = create();
    struct call call = call_of(0);
    learn(&walks, WALK_WHOLE, &call);
    for (size_t size = 0; size <= sizeof call.words; size++)
        assert_int_equal(walks_match(walks.published, WALK_WHOLE, &call.registers,
                                     (const uint8_t *)call.words, size),
                         size >= DEPTH * sizeof *call.words);
    destroy(&walks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_call_matches_its_own_walk_and_no_other),
        cmocka_unit_test(test_only_a_walk_that_recurs_and_can_be_repeated_is_published),
        cmocka_unit_test(test_full_table_takes_walks_again_once_it_is_cleared),
        cmocka_unit_test(test_reader_never_takes_the_steps_that_replace_its_own),
        cmocka_unit_test(test_walk_does_not_match_beyond_the_readable_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
