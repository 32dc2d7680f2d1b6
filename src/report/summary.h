/* What is said on stderr at the end of a run. */
#pragma once

#include "heap/snapshot.h"
#include "output/profile.h"
#include "report/run.h"

/* `profile` was made from the run. Its notes are shown at every log level. */
void summary_print(const struct profile *profile, const struct run *run);

/* Names a file that was written, and maybe the pprof command that opens it. */
void summary_print_file(const char *path, bool with_command);
