#include "heap/gauge.h"

/* So many samples in a row with no free are taken for growth. */
#define GROWTH_STREAK 8

/* A block that was sampled with probability P is split (1 + d) : (1 - d), where d = sqrt(1 - P).
 * That makes the halves uncorrelated for any P: a rare sample goes to one half, and a certain one
 * to both equally. The shares add up to the block's estimate, and are multiples of 0.5, so they can
 * be added and subtracted again exactly. */
static struct estimate half_of(struct estimate whole, bool is_larger)
{
    double d = sqrt(1 - whole.seen / whole.value), larger = floor(whole.value * (1 + d)) / 2;
    double value = is_larger ? larger : whole.value - larger, part = is_larger ? 1 + d : 1 - d;
    return (struct estimate){value, whole.variance * part * part / (2 + 2 * d * d),
                             fmin(whole.seen / 2, value)};
}

inline struct estimate gauge_share(const struct block *block, enum peak_view view)
{
    struct estimate whole = block_space(block);
    if (view == VIEW_SEEN)
        return (struct estimate){whole.seen, 0, whole.seen};
    if (whole.variance == 0)
        return (struct estimate){whole.value / 2, 0, whole.seen / 2};
    return half_of(whole, block->coin == (view == VIEW_BY_TAILS));
}

static double standard_error(struct estimate estimate)
{
    return estimate.variance > 0 ? sqrt(estimate.variance) : 0;
}

static inline void keep_higher(struct estimate *highest, struct estimate other)
{
    if (other.value <= highest->value && other.variance <= highest->variance)
        return;
    if (other.value + 2 * standard_error(other) > highest->value + 2 * standard_error(*highest))
        *highest = other;
}

/* fmax() is a call of the C library, and this is done for each sample. */
static void raise_to(double *most, double value)
{
    *most = value > *most ? value : *most;
}

static struct gauge_window window_from_now(const struct gauge *gauge, uint64_t round)
{
    return (struct gauge_window){round, gauge->now, .least = gauge->now.value};
}

/* Must precede a change of a part: it starts the windows that began since the last change. */
static inline void catch_up(struct gauge *part)
{
    if (!part->whole || part->round == part->whole->round)
        return;
    part->round = part->whole->round;
    for (size_t i = 0; i < COUNT_OF(part->windows); i++) {
        if (part->windows[i].round != part->whole->windows[i].round)
            part->windows[i] = window_from_now(part, part->whole->windows[i].round);
    }
}

static void note_fall(struct gauge *part)
{
    for (size_t i = 0; part->whole && i < COUNT_OF(part->windows); i++) {
        double fall = part->windows[i].least - part->now.value;
        if (fall <= 0)
            continue;
        part->windows[i].least -= fall;
        part->whole->windows[i].least -= fall;
    }
}

/* `sign` is 1 or -1. */
static inline void add_times(struct estimate *sum, struct estimate part, double sign)
{
    estimate_add(sum, (struct estimate){sign * part.value, sign * part.variance, sign * part.seen});
}

/* The part of a certain sample that a view counts. */
static const double CERTAIN_SHARE[VIEW_COUNT] = {0.5, 0.5, 1};

static const enum peak_view PICKER[VIEW_COUNT] = {VIEW_BY_TAILS, VIEW_BY_HEADS, VIEW_SEEN};

/* Counts the bytes of the batch, and leaves it no room. */
static void settle(struct gauge *gauge)
{
    struct estimate space = {gauge->batch.bytes, 0, gauge->batch.bytes};
    catch_up(gauge);
    for (struct gauge *each = gauge; each && space.value != 0; each = each->whole) {
        estimate_add(&each->now, space);
        for (enum peak_view view = 0; view < VIEW_COUNT; view++)
            add_times(&each->shares[view], space, CERTAIN_SHARE[view]);
    }
    gauge->batch.bytes = 0;
    gauge->batch.lowest = INFINITY;
    gauge->batch.highest = -INFINITY;
}

static void lower_to(double *least, double value)
{
    *least = value < *least ? value : *least;
}

/* Finds how far the live bytes can move before gauge_mark() or note_fall() would do anything. */
static void find_room(struct gauge *part)
{
    if (!part->batch.is_open)
        return;
    double up = INFINITY, down = -INFINITY;
    for (const struct gauge *each = part; each; each = each->whole) {
        for (enum peak_view view = 0; view < VIEW_COUNT; view++)
            lower_to(&up, (each->moments[view].score - each->shares[PICKER[view]].value) /
                              CERTAIN_SHARE[view]);
        lower_to(&up, each->now.variance <= each->highest.variance
                          ? each->highest.value - each->now.value
                          : -INFINITY);
    }
    const struct gauge *whole = part->whole;
    for (size_t i = 0; whole && i < COUNT_OF(part->windows); i++) {
        uint64_t age = whole->round - whole->windows[i].round;
        lower_to(&up, whole->most_as_read - whole->now.value);
        if (age == 1)
            lower_to(&up, whole->windows[i].rise + part->windows[i].least - part->now.value);
        if (age <= 1)
            lower_to(&up, part->windows[i].most.value - part->now.value);
        raise_to(&down, part->windows[i].least - part->now.value);
    }
    part->batch.lowest = down;
    part->batch.highest = up;
}

void gauge_begin_batch(struct gauge *gauge)
{
    settle(gauge);
    gauge->batch.is_open = true;
}

void gauge_end_batch(struct gauge *gauge)
{
    settle(gauge);
    gauge->batch.is_open = false;
}

static void change_at_once(struct gauge *gauge, const struct block *block, double sign)
{
    settle(gauge);
    for (struct gauge *each = gauge; each; each = each->whole)
        add_times(&each->now, block_space(block), sign);
    for (enum peak_view view = 0; view < VIEW_COUNT; view++) {
        struct estimate share = gauge_share(block, view);
        for (struct gauge *each = gauge; each; each = each->whole)
            add_times(&each->shares[view], share, sign);
    }
}

static inline void change(struct gauge *gauge, const struct block *block, double sign)
{
    if (gauge->batch.is_open && block->weight == block->size)
        gauge->batch.bytes += sign * (double)block->size;
    else
        change_at_once(gauge, block, sign);
    for (struct gauge *each = gauge; each; each = each->whole)
        each->streak = sign > 0 ? each->streak + 1 : 0;
}

void gauge_add(struct gauge *gauge, struct block *block)
{
    block->serial = ++gauge->serial;
    change(gauge, block, 1);
}

void gauge_remove(struct gauge *gauge, const struct block *block)
{
    change(gauge, block, -1);
    if (gauge->batch.bytes >= gauge->batch.lowest)
        return;
    settle(gauge);
    note_fall(gauge);
    find_room(gauge);
}

/* Taking off a standard error keeps one heavy sample from outbidding a well measured peak, yet a
 * further sample never lowers the score.
 *
 * A half has a sliver of the other's samples, which must not decide between moments that are
 * otherwise equal. So a new moment must win by a margin, except in growth, where the latest is
 * right. */
static void mark_moments(struct gauge *gauge)
{
    for (enum peak_view view = 0; view < VIEW_COUNT; view++) {
        if (gauge->shares[PICKER[view]].value <= gauge->moments[view].score)
            continue; /* no score is above its value */
        struct estimate picker = gauge->shares[PICKER[view]];
        double score = picker.value - standard_error(picker);
        double margin = gauge->streak < GROWTH_STREAK ? standard_error(picker) / 8 : 0;
        if (score > gauge->moments[view].score + margin)
            gauge->moments[view] = (struct moment){gauge->serial, score, gauge->shares[view]};
    }
    keep_higher(&gauge->highest, gauge->now);
}

static void mark_whole(struct gauge *gauge)
{
    struct gauge *whole = gauge->whole;
    mark_moments(whole);
    raise_to(&whole->most_as_read, whole->now.value);
    for (size_t i = 0; i < COUNT_OF(gauge->windows); i++) {
        uint64_t age = whole->round - whole->windows[i].round;
        if (age == 1)
            raise_to(&whole->windows[i].rise, gauge->now.value - gauge->windows[i].least);
        struct estimate *own = &gauge->windows[i].most, *all = &whole->windows[i].most;
        if (age > 1 || gauge->now.value <= own->value)
            continue;
        estimate_add(all, estimate_negated(*own));
        estimate_add(all, *own = gauge->now);
        keep_higher(&whole->highest, *all);
    }
}

void gauge_mark(struct gauge *gauge)
{
    if (gauge->batch.is_open && gauge->batch.bytes <= gauge->batch.highest)
        return;
    settle(gauge);
    mark_moments(gauge);
    if (gauge->whole)
        mark_whole(gauge);
    find_room(gauge);
}

/* When a window began, each process held at least the least that it had in the first round. And
 * when one of them rose in the second round, the others held at least their least of all three. */
static double surely_reached(const struct gauge_window *window)
{
    return window->least + window->rise;
}

void gauge_end_round(struct gauge *whole)
{
    for (size_t i = 0; i < COUNT_OF(whole->windows); i++) {
        if (whole->round - whole->windows[i].round != 1)
            raise_to(&whole->most_for_sure, surely_reached(&whole->windows[i]));
    }
    whole->round++;
    whole->windows[whole->round % COUNT_OF(whole->windows)] = window_from_now(whole, whole->round);
}

void gauge_leave_whole(struct gauge *gauge)
{
    if (!gauge->whole)
        return;
    catch_up(gauge);
    for (size_t i = 0; i < COUNT_OF(gauge->windows); i++)
        gauge->whole->windows[i].least -= gauge->windows[i].least;
    estimate_add(&gauge->whole->now, estimate_negated(gauge->now));
    for (enum peak_view view = 0; view < VIEW_COUNT; view++)
        estimate_add(&gauge->whole->shares[view], estimate_negated(gauge->shares[view]));
    gauge->whole = NULL;
}

static struct estimate found_from(const struct gauge *gauge, enum peak_source source)
{
    if (source != PEAK_FROM_HALVES)
        return source == PEAK_FROM_NOW ? gauge->now : gauge->moments[VIEW_SEEN].found;
    struct estimate sum = gauge->moments[VIEW_BY_HEADS].found;
    estimate_add(&sum, gauge->moments[VIEW_BY_TAILS].found);
    return sum;
}

enum peak_source gauge_peak_source(const struct gauge *gauge)
{
    enum peak_source best = PEAK_FROM_SEEN;
    for (enum peak_source source = PEAK_FROM_HALVES; source <= PEAK_FROM_NOW; source++) {
        if (found_from(gauge, source).value > found_from(gauge, best).value)
            best = source;
    }
    return best;
}

struct peak gauge_peak(const struct gauge *gauge)
{
    struct peak peak = {found_from(gauge, gauge_peak_source(gauge)), gauge->highest,
                        .seen = gauge->moments[VIEW_SEEN].found.value};
    double for_sure = fmax(gauge->most_for_sure, gauge->now.value);
    for (size_t i = 0; i < COUNT_OF(gauge->windows); i++)
        for_sure = fmax(for_sure, surely_reached(&gauge->windows[i]));
    peak.by_order = fmax(gauge->most_as_read - for_sure, 0);
    keep_higher(&peak.highest, gauge->now);
    return peak;
}
