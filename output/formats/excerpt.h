/* Text of a bounded size, for reports whose readers have limits. An excerpt has been through
 * make_printable(), and the caller frees it. */
#pragma once

#include "base/buffer.h"

/* One line. If it is over `most` bytes, "..." replaces its middle, so that a command keeps its last
 * arguments and a call its source line. */
char *excerpt_of_line(const char *text, size_t most);

/* The first lines that fit in about `most` bytes, and a count of the rest. Each is cut to
 * `most_in_line` bytes, and ends in a newline. */
char *excerpt_of_lines(const struct buffer *lines, size_t most, size_t most_in_line);
