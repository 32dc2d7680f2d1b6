/* The trends of the call sites, in JSON. */
#pragma once

#include "output/formats/json.h"

json_t *json_trends(const struct profile *profile);
