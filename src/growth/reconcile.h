/* Gives each page of a process's change in RSS its cause. */
#pragma once

#include "growth/evidence.h"
#include "heap/residency.h"
#include "output/size_changes.h"

/* The caller releases the result. */
struct residency *reconcile(const struct evidence *evidence, struct growth_causes *causes);

size_changes reconcile_sizes(const struct heap_layout *start, const struct heap_layout *end);
