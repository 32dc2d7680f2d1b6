/* Prints text that was collected in a buffer as lines of the summary. */
#pragma once

#include "base/buffer.h"
#include "base/log.h"

/* Empties the buffer. */
void summary_print_lines(enum log_level level, struct buffer *lines);
