#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        abort(); /* out of memory */
    buffer_append(buffer, text, (size_t)length);
    free(text);
}
