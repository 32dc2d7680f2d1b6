/* Errors of sampling are combined in quadrature, each side from the two bounds that push the
 * difference that way. That is the MOVER interval of Zou and Donner, which keeps the skew of a
 * figure with few samples. */
#include "report/comparison/change.h"

static double combine(double a, double b, struct change_rules rules)
{
    return rules.errors_add ? a + b : hypot(a, b);
}

struct amount change_between(struct amount before, struct amount after, struct change_rules rules)
{
    double scale = 1 + rules.share, value = after.value - before.value;
    double below = combine(after.value - after.low, scale * (before.high - before.value), rules);
    double above = combine(after.high + after.if_tiny - after.value,
                           scale * (before.value - before.low), rules);
    return (struct amount){
        .value = value,
        .low = value - below * estimate_widening(rules.figures),
        .high = value + above,
        .is_lossy = before.is_lossy || after.is_lossy,
        .is_incomplete = after.is_incomplete,
        .is_likely = before.is_likely || after.is_likely,
        .is_unproven = before.is_unproven || after.is_unproven,
    };
}
