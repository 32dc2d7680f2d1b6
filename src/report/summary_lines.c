#include "report/summary_lines.h"

void summary_print_lines(enum log_level level, struct buffer *lines)
{
    for (char *rest = buffer_finish(lines); rest && *rest;)
        log_line(level, "%s", strsep(&rest, "\n"));
    VEC_FREE(lines);
}
