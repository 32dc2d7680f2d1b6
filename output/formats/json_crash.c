#include "output/formats/json_crash.h"

#include "output/formats/json_frames.h"

static json_t *block_of(const struct crash_details *details)
{
    if (!crash_details_has_block(details))
        return json_null();
    return json_pack("{s:o, s:I, s:I, s:b}", "address", json_address(details->block_address),
                     "size", (json_int_t)details->block_size, "offset",
                     (json_int_t)(details->address - details->block_address), "freed",
                     details->place == CRASH_PLACE_FREED_BLOCK);
}

void json_crash_add_details(json_t *crash, const struct crash_details *details)
{
    bool has_pointer = details->function[0] && details->place != CRASH_PLACE_UNKNOWN;
    json_object_set_new(crash, "abort_message", json_string_or_null(details->abort_message));
    json_object_set_new(crash, "bug", json_string_or_null(crash_details_bug(details)));
    json_object_set_new(crash, "explanation",
                        json_string_or_null(crash_details_text(details).text));
    json_object_set_new(crash, "function", json_string_or_null(details->function));
    json_object_set_new(crash, "pointer",
                        has_pointer ? json_address(details->address) : json_null());
    json_object_set_new(crash, "block", block_of(details));
}
