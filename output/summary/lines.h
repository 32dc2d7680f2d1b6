/* The summary as lines of text, which the terminal prints and the HTML page repeats. */
#pragma once

#include "base/buffer.h"

enum line_kind {
    LINE_PLAIN,
    LINE_FAILURE, /* it says what failed, so -q shows it too */
    LINE_WARNING,
};

typedef VEC(struct summary_line {
    enum line_kind kind;
    char *text;
}) summary_lines;

void summary_add(summary_lines *lines, enum line_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same for a plain line. */
#define summary_say(lines, ...) summary_add(lines, LINE_PLAIN, __VA_ARGS__)

/* Adds each line of the text, and empties the buffer. */
void summary_add_text(summary_lines *lines, enum line_kind kind, struct buffer *text);

void summary_add_lines(summary_lines *lines, const summary_lines *more);

/* Adds a blank line, unless there is no line yet or the last is blank. */
void summary_begin_paragraph(summary_lines *lines);

void summary_lines_release(summary_lines *lines);
