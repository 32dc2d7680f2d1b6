/* The text report of an inspection: the answer first, and then the details. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

void inspection_report_put(struct buffer *out, const struct profile *profile);

/* Its first paragraph: the account, the holders and the remedy, as far as they are known. */
void inspection_report_put_answer(struct buffer *out, const struct process_info *process);
