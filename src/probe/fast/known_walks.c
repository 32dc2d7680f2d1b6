#include "probe/fast/known_walks.h"

#include "base/hash.h"

#define MAX_FRAMES (1U << 18)
#define SIGHTINGS 8192

// NOLINTNEXTLINE(misc-redundant-expression): the two are of layers that do not know each other
_Static_assert(UNWIND_INPUT_REGISTER == WALK_REGISTER, "an input's source is that of its step");

static bool was_seen_before(struct known_walks *walks, const struct unwind_inputs *inputs)
{
    uint64_t hash = hash_bytes(inputs->values, inputs->count * sizeof *inputs->values);
    if (!walks->sightings)
        walks->sightings = xzalloc(SIGHTINGS, sizeof *walks->sightings);
    uint32_t *sighting = &walks->sightings[hash % SIGHTINGS], before = *sighting;
    *sighting = (uint32_t)(hash >> 32);
    return before == *sighting;
}

/* Follows the inputs through the tree. Returns the empty link at which they leave it, and sets how
 * many have matched by then; or returns NULL if a walk has them already. */
static _Atomic uint32_t *find_branch(const struct known_walks *walks, _Atomic uint32_t *link,
                                     const struct unwind_inputs *inputs, size_t *matched)
{
    uint32_t at = *link;
    for (uint32_t last = 0; at > last && at <= walks->last_step;) {
        struct walk_step *step = &walks->published->steps[last = at];
        if (step->source == WALK_END || *matched == inputs->count)
            return NULL;
        if (step->source == inputs->sources[*matched] && step->value == inputs->values[*matched]) {
            ++*matched;
            at++;
        } else {
            link = &step->otherwise;
            at = *link;
        }
    }
    return at ? NULL : link;
}

static void append_step(struct known_walks *walks, uint32_t source, uint64_t value)
{
    struct walk_step *step = &walks->published->steps[++walks->last_step];
    atomic_store_explicit(&step->otherwise, 0, memory_order_release);
    atomic_store_explicit(&step->source, source, memory_order_release);
    atomic_store_explicit(&step->value, value, memory_order_release);
}

static bool can_be_repeated(enum walk_kind kind, const struct stack *stack)
{
    return stack->inputs.are_complete && stack->depth < STACK_MAX_FRAMES &&
           (!stack->truncated || (kind == WALK_INNER && stack->read_outside_copy));
}

void known_walks_learn(struct known_walks *walks, enum walk_kind kind, const struct stack *stack,
                       bool is_nested)
{
    const struct unwind_inputs *inputs = &stack->inputs;
    if (walks->is_full || !can_be_repeated(kind, stack) || !was_seen_before(walks, inputs))
        return;
    size_t matched = 0, depth = is_nested ? 0 : stack->depth;
    _Atomic uint32_t *root =
        walks_root(walks->published, kind, inputs->values[0], inputs->values[1]);
    _Atomic uint32_t *link = find_branch(walks, root, inputs, &matched);
    walks->is_full =
        walks->last_step + inputs->count + 1 >= WALK_STEPS || walks->frames + depth > MAX_FRAMES;
    if (!link || walks->is_full)
        return;

    struct frame *frames = depth ? xcopy(stack->frames, depth * sizeof *frames) : NULL;
    VEC_PUSH(&walks->all,
             {{frames, depth, stack->truncated}, inputs->values[1], .is_nested = is_nested});
    walks->frames += depth;
    uint32_t first = walks->last_step + 1;
    for (size_t i = matched; i < inputs->count; i++)
        append_step(walks, inputs->sources[i], inputs->values[i]);
    append_step(walks, WALK_END, walks->all.count);
    *link = first;
    walks->has_roots = true;
}

void known_walks_withdraw(struct known_walks *walks)
{
    if (!walks->has_roots)
        return;
    for (enum walk_kind kind = 0; kind < WALK_KINDS; kind++) {
        for (size_t i = 0; i < WALK_ROOTS; i++)
            atomic_store_explicit(&walks->published->roots[kind][i], 0, memory_order_relaxed);
    }
    walks->published->generation++;
    walks->has_roots = false;
}

void known_walks_clear(struct known_walks *walks)
{
    VEC_EACH (walk, &walks->all)
        free((struct frame *)walk->stack.frames);
    VEC_FREE(&walks->all);
    free(walks->sightings);
    walks->sightings = NULL;
    walks->frames = walks->last_step = 0;
    walks->is_full = false;
}
