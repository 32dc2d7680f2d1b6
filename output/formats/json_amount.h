/* Figures and their bounds in JSON. */
#pragma once

#include <jansson.h>

#include "output/estimate.h"

/* Rounded up. */
json_t *json_whole(double value);

/* The value, its error and its bounds. The upper bound of an incomplete amount is unknown. */
json_t *json_amount(struct amount amount);
