/* The JSON report as a value, which the HTML page builds on. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/failure.h"
#include "output/profile.h"

json_t *json_report(const struct profile *profile);

/* Appends the value as text, and drops the caller's reference to it. */
MUST_CHECK int json_append(struct buffer *out, json_t *value, size_t flags, struct failure *why);
