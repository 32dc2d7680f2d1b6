/* The figures of each thread label, in JSON. */
#pragma once

#include "output/formats/json.h"

json_t *json_threads(const struct profile *profile);
