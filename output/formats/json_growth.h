/* What a process's change in RSS consists of, in JSON. */
#pragma once

#include "output/formats/json.h"

/* null if it is unknown. */
json_t *json_growth(const struct growth_causes *causes);
