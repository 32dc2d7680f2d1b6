#include "output/summary/lines.h"

#include <stdarg.h>

void summary_add(summary_lines *lines, enum line_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    VEC_PUSH(lines, {kind, xvformat(format, args)});
    va_end(args);
}

void summary_add_text(summary_lines *lines, enum line_kind kind, struct buffer *text)
{
    for (char *rest = buffer_finish(text); rest && *rest;)
        VEC_PUSH(lines, {kind, xstring(strsep(&rest, "\n"))});
    VEC_FREE(text);
}

void summary_add_lines(summary_lines *lines, const summary_lines *more)
{
    VEC_EACH (line, more)
        VEC_PUSH(lines, {line->kind, xstring(line->text)});
}

void summary_begin_paragraph(summary_lines *lines)
{
    if (lines->count && lines->items[lines->count - 1].text[0])
        summary_say(lines, "%s", "");
}

void summary_lines_release(summary_lines *lines)
{
    VEC_EACH (line, lines)
        free(line->text);
    VEC_FREE(lines);
}
