/* The parts of the JSON report that come from reading a heap. */
#pragma once

#include <jansson.h>

#include "output/profile.h"

json_t *json_account(const struct memory_account *account);
json_t *json_findings(const struct heap_findings *findings);
json_t *json_held_sites(const struct profile *profile);
