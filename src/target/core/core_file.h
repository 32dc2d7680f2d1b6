/* A reader of a core file, as the kernel or gdb's gcore writes it. The file is untrusted, and may
 * be truncated. */
#pragma once

#include "base/failure.h"
#include "target/core/notes.h"
#include "target/reader.h"

MUST_CHECK int core_file_open(const char *path, struct reader **reader, struct failure *why);

/* They last as long as the reader. */
const struct core_notes *core_file_notes(const struct reader *reader);

/* For core_modules_load(), which completes their registers. */
thread_state_list *core_file_threads(struct reader *reader);

/* How many bytes were cut off the file's end. */
uint64_t core_file_missing_bytes(const struct reader *reader);
