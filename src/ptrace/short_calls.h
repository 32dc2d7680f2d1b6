/* A blocking write that has made progress returns its short count when the thread is interrupted,
 * and so does a recv() with MSG_WAITALL. Tracing causes such interruptions. To finish the call we
 * would have to change its arguments and then its result, and our death in between would corrupt
 * the stream. So these calls are only counted, for a warning. */
#pragma once

#include "ptrace/restart.h"

/* Whether the thread, stopped on its way out of the kernel, is leaving such a call. */
bool short_call_is_ending(struct call_thread thread, const struct registers *registers);
