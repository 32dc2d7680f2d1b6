/* Bounds what a run keeps of its ended processes. When there are too many, the oldest go in batches
 * to a thread that names their stacks, writes their own files and merges their figures: see
 * report/ended/merged.h. They stay in the table until that is done, so every recording has each
 * process once. */
#pragma once

#include "report/reporter.h"
#include "session/capture.h"
#include "session/threads/creations.h"

struct merger;

/* All that the context refers to must outlive it. Its thread starts with the first batch. */
struct merger *merger_create(struct capture_context context, struct reporter *reporter);

/* Finishes its batch first. `creations` may be NULL, here and below. */
void merger_destroy(struct merger *merger, struct creations *creations);

/* Takes a finished batch out of the table, and starts the next one if that is due. Of an ended
 * process, only `creations` and the process's counted users may have the address. */
void merger_poll(struct merger *merger, struct creations *creations);
