/* Resume points are the addresses at which a held tracee's threads will continue: each thread's pc,
 * and the saved pc in each signal frame on its stacks. */
#pragma once

#include "arch/registers.h"
#include "procfs/maps.h"
#include "ptrace/tracer.h"

/* Returns the address at which to resume instead, or `pc` to leave it unchanged. */
typedef uint64_t resume_point_visitor(void *context, uint64_t pc);

/* Returns false if a resume point could not be moved, or could not be found: that of a thread which
 * waits in the kernel, for one. The others have then been moved. */
MUST_CHECK bool resume_points_visit(const struct tracee *tracee, const struct maps *maps,
                                    resume_point_visitor *visit, void *context);

/* Searches the stack of a thread that has just been held, while others still run. That saves the
 * later visits of this hold the work. */
void resume_points_search_early(struct thread *thread, const struct registers *registers);

/* Whether any resume point is, or may be, in `code`. */
bool resume_points_within(const struct tracee *tracee, const struct maps *maps, struct range code);
