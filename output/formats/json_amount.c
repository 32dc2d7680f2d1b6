#include "output/formats/json_amount.h"

#include <stdint.h>

json_t *json_whole(double value)
{
    return json_integer(value < 0x1p63 ? (json_int_t)ceil(fmax(value, -0x1p63)) : INT64_MAX);
}

json_t *json_amount(struct amount amount)
{
    struct amount rounded = {ceil(amount.value), floor(amount.low), .high = ceil(amount.high)};
    return json_pack("{s:o, s:o, s:o, s:o}", "value", json_whole(rounded.value), "error",
                     json_whole(amount_error(rounded)), "low", json_whole(rounded.low), "high",
                     amount.is_incomplete ? json_null() : json_whole(rounded.high));
}
