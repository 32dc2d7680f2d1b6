/* Names and writes profiles on a thread of its own, so that no process waits for that. */
#pragma once

#include "report/report.h"

struct writer;

/* The thread starts with the first job. */
struct writer *writer_create(struct reporter *reporter);

/* Takes over the run. A job that has not begun gives way to a newer one for the same occasion. */
void writer_submit(struct writer *writer, struct run *run, enum occasion occasion);

/* Finishes the jobs first. */
void writer_destroy(struct writer *writer);
