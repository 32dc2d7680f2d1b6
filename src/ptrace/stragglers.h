/* Stragglers are threads that we have given up waiting for. Only a stopped thread can be detached,
 * so they stay traced until we exit, and each may yet stop and need us. */
#pragma once

/* From now on, a handler for SIGCHLD detaches every thread that stops. Call it on the tracing
 * thread, which must be the main one, when the tracer has no tracee left and no child of ours has
 * yet to be waited for. */
void stragglers_detach_as_they_stop(void);
