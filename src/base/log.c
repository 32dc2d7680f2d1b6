#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log_queue.h"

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

/* Takes no stdio lock, so a crash handler may log. */
static void emit(int fd, enum log_level level, const char *prefix, const char *format, va_list args)
{
    if (!log_shows(level))
        return;
    char line[LOG_MESSAGE_SIZE];
    char *text =
        stpcpy(stpcpy(line, atomic_exchange(&progress_is_shown, false) ? ERASE_LINE : ""), prefix);
    vsnprintf(text, sizeof line - 1 - (size_t)(text - line), format, args);
    blank_controls(text);
    size_t length = (size_t)(stpcpy(strchr(text, '\0'), "\n") - line);
    if (fd == STDERR_FILENO)
        log_queue_put(line, level == LOG_VERBOSE ? LOG_IF_ROOMY : LOG_IMPORTANT);
    else if (write(fd, line, length) < 0)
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

bool log_can_show_progress(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void log_progress(const char *format, ...)
{
    /* A background job leaves the terminal's last line alone. */
    if (!log_shows(LOG_NORMAL) || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    char line[80] = ERASE_LINE;
    va_list args;
    va_start(args, format);
    int length =
        vsnprintf(line + strlen(ERASE_LINE), sizeof line - strlen(ERASE_LINE), format, args);
    va_end(args);
    if (log_queue_put(line, LOG_IF_IDLE))
        progress_is_shown = length > 0;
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
