/* Messages on stderr. Control characters are shown as '?', since names come from the target.
 * While processes are traced, no call waits for stderr: see log_queue.h. */
#pragma once

#include "base/failure.h"

enum log_level {
    LOG_QUIET, /* errors and warnings */
    LOG_NORMAL,
    LOG_VERBOSE,
};

void log_set_level(enum log_level level);
bool log_shows(enum log_level level);

void log_failure(const struct failure *why);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_debug(const char *format, ...) PRINTF_LIKE(1, 2);

/* One line of a longer report, without the program's name in front. */
void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same on stdout, at any level. */
void log_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* Whether stderr is a terminal on which a line can be rewritten. */
bool log_can_show_progress(void);

/* Rewrites the last line of a terminal. The next message erases it. */
void log_progress(const char *format, ...) PRINTF_LIKE(1, 2);
