/* The places where the threads of a held tracee will go on: each thread's pc, and the pc in each
 * signal frame on its stacks. */
#pragma once

#include "procfs/maps.h"
#include "ptrace/tracer.h"

/* Returns where to go on instead, or `pc` itself. */
typedef uint64_t resume_point_visitor(void *context, uint64_t pc);

void resume_points_visit(const struct tracee *tracee, const struct maps *maps,
                         resume_point_visitor *visit, void *context);

/* Whether any of them is in the range. */
bool resume_points_within(const struct tracee *tracee, const struct maps *maps, struct range code);
