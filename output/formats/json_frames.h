/* Texts, addresses and stacks in JSON. */
#pragma once

#include <jansson.h>

#include "output/profile.h"

/* Both give null for no text, and for an empty one. */
json_t *json_string_or_null(const char *text);
json_t *json_text_or_null(const struct profile *profile, string_id id);

/* As text, since not every reader has 64-bit integers. */
json_t *json_address(uint64_t address);

/* One call, with its function, file, line, module and address. */
json_t *json_call(const struct profile *profile, const struct profile_stack *stack,
                  struct profile_call call);

/* Its calls, from its site outward. */
json_t *json_stack(const struct profile *profile, const struct profile_stack *stack);
