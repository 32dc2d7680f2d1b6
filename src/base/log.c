#include "base/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "cmemprof-attach: "

/* Set once, before anything else runs. */
static enum log_level shown = LOG_NORMAL;

#define ERASE_LINE "\r\033[K"

static atomic_bool progress_is_shown;

void log_set_level(enum log_level level)
{
    shown = level;
}

bool log_shows(enum log_level level)
{
    return level <= shown;
}

static void blank_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* a C1 control in UTF-8 */
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = '?';
    }
}

/* One write and no stdio lock, so lines stay whole and a crash handler may log. */
static void emit(int fd, enum log_level level, const char *prefix, const char *format, va_list args)
{
    if (!log_shows(level))
        return;
    char line[4096];
    char *text =
        stpcpy(stpcpy(line, atomic_exchange(&progress_is_shown, false) ? ERASE_LINE : ""), prefix);
    vsnprintf(text, sizeof line - 1 - (size_t)(text - line), format, args);
    blank_controls(text);
    size_t length = strlen(line);
    line[length++] = '\n';
    if (write(fd, line, length) < 0)
        return; /* there is nowhere to report the error */
}

#define EMIT(level, prefix, format) EMIT_TO(STDERR_FILENO, level, prefix, format)
#define EMIT_TO(fd, level, prefix, format)                                                         \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        emit(fd, level, prefix, format, args);                                                     \
        va_end(args);                                                                              \
    } while (0)

void log_line(enum log_level level, const char *format, ...)
{
    EMIT(level, "", format);
}

void log_print(const char *format, ...)
{
    EMIT_TO(STDOUT_FILENO, LOG_QUIET, "", format);
}

void log_progress(const char *format, ...)
{
    /* Skip the update if the write could block or stop us: the terminal's output is paused, or we
     * are a background job. */
    if (!log_shows(LOG_NORMAL) || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) != 1)
        return;
    char line[80] = ERASE_LINE;
    va_list args;
    va_start(args, format);
    int length =
        vsnprintf(line + strlen(ERASE_LINE), sizeof line - strlen(ERASE_LINE), format, args);
    va_end(args);
    progress_is_shown = write(STDERR_FILENO, line, strlen(line)) > 0 && length > 0;
}

void log_failure(const struct failure *why)
{
    log_line(LOG_QUIET, PREFIX "%s", why->cause);
    if (why->remedy[0])
        log_line(LOG_QUIET, "  %s", why->remedy);
}

void log_warning(const char *format, ...)
{
    EMIT(LOG_QUIET, PREFIX "warning: ", format);
}

void log_info(const char *format, ...)
{
    EMIT(LOG_NORMAL, PREFIX, format);
}

void log_debug(const char *format, ...)
{
    EMIT(LOG_VERBOSE, PREFIX, format);
}
