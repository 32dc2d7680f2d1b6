/* The way to stderr. Once the queue is started, a thread of its own does the writing, so that a
 * full pipe, a paused terminal or a slow disk holds up no other. The descriptor itself stays as it
 * is, because a launched command shares it.
 *
 * Nothing here takes a lock or allocates: a crash handler and a forked child may use it. */
#pragma once

#include <limits.h>

#include "base/common.h"

/* With its NUL. A pipe takes a write of this size whole or not at all. */
#define LOG_MESSAGE_SIZE PIPE_BUF

/* How much may be waiting in the queue before a message is dropped. */
enum log_priority {
    LOG_IF_IDLE,   /* a line or two; such a message is not counted as lost */
    LOG_IF_ROOMY,  /* half of its size, so that chatter never crowds out a warning */
    LOG_IMPORTANT, /* all that it holds */
};

/* From now on, no message waits for stderr. Call it once, before a process depends on this one.
 * Returns 0 or -errno; after a failure, messages are still written directly. */
MUST_CHECK int log_queue_start(void);

/* Call this when no process depends on this one any more. It waits up to a second for the queue to
 * empty, and so does each later message that finds it empty. Messages then keep their place among
 * other output, and none is left behind if a signal ends the process. */
void log_queue_allow_waiting(void);

/* Waits until stderr has taken every message. After log_queue_limit_flush(), which is for a process
 * that has been told to end, it gives up once stderr has taken none for a second. */
void log_queue_flush(void);
void log_queue_limit_flush(void);

/* Returns false if the message was dropped. A later line says how many were. */
bool log_queue_put(const char *message, enum log_priority priority);
