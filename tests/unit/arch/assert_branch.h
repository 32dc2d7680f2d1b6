/* Compares two branches field by field. */
#pragma once

#include "arch/code.h"
#include "tests/unit/unit.h"

static inline void assert_branch(struct branch actual, struct branch expected)
{
    assert_int_equal(actual.address, expected.address);
    assert_int_equal(actual.target, expected.target);
    assert_int_equal(actual.kind, expected.kind);
    assert_int_equal(actual.is_call, expected.is_call);
    assert_int_equal(actual.is_absolute, expected.is_absolute);
}
