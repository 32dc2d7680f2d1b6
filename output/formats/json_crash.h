/* The details of a crash, in JSON. */
#pragma once

#include <jansson.h>

#include "output/crash_details.h"

/* Adds the members abort_message, bug, explanation, function, pointer and block to `crash`. Each is
 * null if it is unknown. */
void json_crash_add_details(json_t *crash, const struct crash_details *details);
