#include "output/formats/json_frames.h"

#include <inttypes.h>

json_t *json_string_or_null(const char *text)
{
    return text && text[0] ? json_string(text) : json_null();
}

json_t *json_text_or_null(const struct profile *profile, string_id id)
{
    return json_string_or_null(profile_string(profile, id));
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_call(const struct profile *profile, const struct profile_stack *stack,
                  struct profile_call call)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    struct profile_line line =
        location->line_count ? location->lines[call.line] : (struct profile_line){0};
    struct profile_function function =
        line.function ? *profile_function(profile, line.function) : (struct profile_function){0};
    string_id module = location->mapping ? profile_mapping(profile, location->mapping)->file : 0;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "function", json_text_or_null(profile, function.name), "file",
        json_text_or_null(profile, function.file), "line",
        line.line ? json_integer(line.line) : json_null(), "module",
        json_text_or_null(profile, module), "address", json_address(location->address));
}

json_t *json_stack(const struct profile *profile, const struct profile_stack *stack)
{
    json_t *frames = json_array();
    STACK_EACH_CALL (call, profile, stack)
        json_array_append_new(frames, json_call(profile, stack, call));
    return frames;
}
