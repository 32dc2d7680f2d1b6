#include <zlib.h>

#include "output/formats/pprof.h"

#include "tests/unit/unit.h"

static void assert_stored_as(const char *text, const char *expected)
{
    struct profile *profile = profile_create();
    assert_string_equal(profile_string(profile, profile_add_string(profile, text)), expected);
    profile_destroy(profile);
}

static void test_strings_are_valid_utf8_without_controls(void **state)
{
    (void)state;
    assert_stored_as("é€😀", "é€😀");
    assert_stored_as("a\nb\x7f\xc2\x9b", "a?b???");
    assert_stored_as("cut\xe2\x82", "cut??");
    assert_stored_as("\xc0\xaf", "??");           /* overlong */
    assert_stored_as("\xed\xa0\x80", "???");      /* a surrogate */
    assert_stored_as("\xf4\x90\x80\x80", "????"); /* past the last character */
}

static void test_lean_profile_is_gzipped_profile_proto(void **state)
{
    (void)state;
    struct profile *profile = profile_create();
    string_id a = profile_add_string(profile, "a"), b = profile_add_string(profile, "b");
    VEC_PUSH(&profile->types, {"a", "b", .in_pprof = true});
    VEC_PUSH(&profile->types, {"left out", "b", .in_pprof = false});
    profile->sampling.coarsest[SAMPLE_CUMULATIVE].bytes = 7;
    profile->run.started = 9;
    struct profile_line line = {
        profile_add_function(profile, (struct profile_function){a, a, b, 3}), 4};
    VEC_PUSH(&profile->mappings,
             (struct profile_mapping){{16, 32}, 8, a, b, true, .has_lines = false});
    VEC_PUSH(&profile->locations,
             (struct profile_location){17, 1, xcopy(&line, sizeof line), .line_count = 1});
    const struct profile_value values[] = {{.value = 5}, {.value = 6}};
    VEC_PUSH(&profile->samples, {{xcopy(&(uint32_t){1}, sizeof(uint32_t)), .depth = 1},
                                 xcopy(values, sizeof values),
                                 .block_size = 64});
    profile_add_comment(profile, "b");
    static const char expected[] =
        "\x0a\x04\x08\x01\x10\x02"                                         /* sample type */
        "\x12\x0c\x0a\x01\x01\x12\x01\x05\x1a\x04\x08\x03\x18\x40"         /* sample */
        "\x1a\x0e\x08\x01\x10\x10\x18\x20\x20\x08\x28\x01\x30\x02\x38\x01" /* mapping */
        "\x22\x0c\x08\x01\x10\x01\x18\x11\x22\x04\x08\x01\x10\x04"         /* location */
        "\x2a\x0a\x08\x01\x10\x01\x18\x01\x20\x02\x28\x03"                 /* function */
        "\x48\x09\x5a\x04\x08\x04\x10\x03\x60\x07"                         /* time, period */
        "\x68\x02\x70\x01"                                                 /* comment, default */
        "\062\000\062\001a\062\001b\062\005bytes\062\005space";            /* strings */

    struct buffer out = {0};
    struct failure why;
    assert_int_equal(pprof_encode_lean(profile, &out, &why), 0);
    uint8_t plain[256];
    z_stream stream = {.next_in = out.items,
                       .avail_in = (uInt)out.count,
                       .next_out = plain,
                       .avail_out = sizeof plain};
    assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_int_equal(stream.total_out, sizeof expected - 1);
    assert_memory_equal(plain, expected, sizeof expected - 1);
    inflateEnd(&stream);
    VEC_FREE(&out);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_strings_are_valid_utf8_without_controls),
        cmocka_unit_test(test_lean_profile_is_gzipped_profile_proto),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
