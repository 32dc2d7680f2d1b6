/* Names and writes profiles on a thread of its own, so that no process waits for that. */
#pragma once

#include "report/reporter.h"

struct writer;

/* The thread starts with the first job. */
struct writer *writer_create(struct reporter *reporter);

/* Takes ownership of the recording. It replaces a waiting job that has the same trigger. */
void writer_submit(struct writer *writer, struct recording *recording, enum trigger trigger);

/* Finishes the jobs first. */
void writer_destroy(struct writer *writer);
