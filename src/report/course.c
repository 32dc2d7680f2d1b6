/* The last span of the series is compared with the span before it. Spans of a third of the series
 * come first. Spans of a sixth then find a leak that began late, or a plateau that did. */
#include "report/course.h"

#include "base/clock.h"

/* The fewest steps in a span. */
#define SHORTEST_SPAN 2

/* The standard errors by which a series must rise. The rise counts from a point that was picked for
 * being low, so two would be too few. */
#define RISE_ERRORS 3

/* The points from `first` to `last`, both included. */
struct span {
    const struct course_point *first, *last, *lowest;
    double mean, mean_seconds;
    double deepest_fall; /* from any point to a later one */
};

static struct span span_of(const struct course_point *first, size_t steps)
{
    struct span span = {first, first + steps, .lowest = first};
    double highest = 0, count = (double)steps + 1;
    for (const struct course_point *point = first; point <= span.last; point++) {
        double bytes = course_bytes(point);
        span.mean += bytes / count;
        span.mean_seconds += (double)point->time / SECOND / count;
        highest = fmax(highest, bytes);
        span.deepest_fall = fmax(span.deepest_fall, highest - bytes);
        if (bytes < course_bytes(span.lowest))
            span.lowest = point;
    }
    return span;
}

/* The standard error of the difference between two points. */
static double error_between(const struct course_point *a, const struct course_point *b)
{
    return sqrt(fabs(a->kept.variance - b->kept.variance) + a->freed.variance + b->freed.variance);
}

/* Growth raises the floor, which work in flight and a sawtooth do not; and it goes on in the last
 * span, which a single step does not. */
static bool rises(struct span before, struct span after)
{
    double rise = course_bytes(after.lowest) - course_bytes(before.lowest);
    double further = course_bytes(after.last) - course_bytes(after.first);
    double fall = fmax(before.deepest_fall, after.deepest_fall);
    return rise > fall && further > rise / 4 && further > fall &&
           rise + further > RISE_ERRORS * error_between(before.lowest, after.last);
}

/* The change must be surely less than half of what it would be, had the bytes grown steadily from
 * the start. That leaves room for blocks that got no sample, which would weigh like the others. */
static bool is_level(struct span before, struct span after)
{
    double steady = after.mean * (1 - before.mean_seconds / after.mean_seconds);
    double bytes = course_bytes(after.last);
    double variance = after.last->kept.variance + after.last->freed.variance;
    double unsampled = bytes > 0 ? estimate_high((struct estimate){0}, variance / bytes) : 0;
    double error = error_between(before.first, after.last) + unsampled;
    return fabs(after.mean - before.mean) + error < steady / 2 &&
           fabs(bytes - after.mean) < steady / 2 + before.deepest_fall;
}

/* The time before a site had any bytes does not count. */
static double rate_of(struct span before, struct span after)
{
    const struct course_point *start = before.first;
    while (start + 1 < after.last && course_bytes(start + 1) == 0)
        start++;
    if (start != before.first)
        return course_bytes(after.last) / (double)(after.last->time - start->time) * SECOND;
    return (after.mean - before.mean) / (after.mean_seconds - before.mean_seconds);
}

struct course course_judge(const struct course_point *points, size_t count)
{
    struct course course = {.mark = TREND_UNKNOWN};
    for (size_t parts = 3; parts <= 6 && count > parts * SHORTEST_SPAN; parts *= 2) {
        size_t steps = (count - 1) / parts;
        const struct course_point *middle = &points[count - 1 - steps];
        struct span before = span_of(middle - steps, steps), after = span_of(middle, steps);
        if (rises(before, after))
            return (struct course){TREND_GROWING, rate_of(before, after)};
        if (is_level(before, after))
            course.mark = TREND_LEVEL;
    }
    return course;
}
