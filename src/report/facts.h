/* What a profile says of its run. */
#pragma once

#include "report/locations.h"
#include "report/run.h"

/* Adds the comments and the facts to a profile that has the run's samples. */
void facts_add(struct locations *locations, const struct run *run);
