#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/runtimes/demangle.h"

#include "tests/unit/unit.h"

static void test_names_lose_parameters_templates_and_hashes(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"_Znam", "operator new[]"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_ZN1AIiElsEi", "A::operator<<"},
        {"_ZN1AIiEptEv", "A::operator->"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE", "alloc::raw_vec::finish_grow"},
        {"_RNvCs1234_5cache8remember", "cache::remember"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *name = demangle(CASES[i][0]);
        assert_string_equal(name, CASES[i][1]);
        free(name);
    }
    assert_null(demangle("malloc"));
    assert_null(demangle("_Z"));
}

static void test_type_names_are_demangled_and_other_text_is_refused(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"7Session", "Session"},
        {"N3foo3BarIiEE", "foo::Bar"},
        {"*N12_GLOBAL__N_14NodeE", "(anonymous namespace)::Node"},
        {"St9exception", "std::exception"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *name = demangle_type(CASES[i][0]);
        assert_string_equal(name, CASES[i][1]);
        free(name);
    }
    static const char *const OTHERS[] = {"", "*", "9Session", "7Session!", "password", "_Znam"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        assert_null(demangle_type(OTHERS[i]));
}

/* Each template argument refers to the previous one twice, so the demangled name doubles at every
 * level. */
static void test_name_that_grows_exponentially_is_given_up(void **state)
{
    (void)state;
    char name[1024], *end = stpcpy(name, "_Z1fI1AIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        end =
            mempcpy(end, (char[]){'S', '0', '_', 'I', 'S', *digit, '_', 'S', *digit, '_', 'E'}, 11);
    stpcpy(end, "Evv");
    assert_null(demangle(name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_lose_parameters_templates_and_hashes),
        cmocka_unit_test(test_type_names_are_demangled_and_other_text_is_refused),
        cmocka_unit_test(test_name_that_grows_exponentially_is_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
