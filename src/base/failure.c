#include "base/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(buffer, format)                                                                \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(buffer, sizeof(buffer), format, args);                                           \
        va_end(args);                                                                              \
    } while (0)

static void append_to_cause(struct failure *why, const char *text)
{
    size_t used = strlen(why->cause);
    size_t room = sizeof why->cause - used;
    snprintf(why->cause + used, room, ": %.*s", (int)room, text);
}

int fail(struct failure *why, int error, const char *format, ...)
{
    FORMAT_INTO(why->cause, format);
    why->remedy[0] = '\0';
    return -error;
}

int fail_errno(struct failure *why, const char *format, ...)
{
    int error = errno ? errno : EIO;
    FORMAT_INTO(why->cause, format);
    append_to_cause(why, strerror(error));
    why->remedy[0] = '\0';
    return -error;
}

int remedy(struct failure *why, int result, const char *format, ...)
{
    FORMAT_INTO(why->remedy, format);
    return result;
}

int failure_wrap(struct failure *why, int result, const char *format, ...)
{
    struct failure inner = *why;
    FORMAT_INTO(why->cause, format);
    append_to_cause(why, inner.cause);
    return result;
}
