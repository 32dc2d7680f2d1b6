#include "base/buffer.h"

#include <stdarg.h>

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    buffer_append(buffer, text, strlen(text));
    free(text);
}
