/* What glibc leaves in the memory of a process that it has aborted. */
#pragma once

#include "output/crash_details.h"
#include "target/address_space.h"
#include "unwind/stack.h"

/* Finds the outermost frame of abort(). A signal handler may have called it again. */
bool crash_find_abort(const struct stack *stack, size_t *frame);

/* Reads its module's __abort_msg, as one printable line. It is "" if there is none. */
void crash_read_abort_message(const struct address_space *space, const struct module *module,
                              char message[ABORT_MESSAGE_SIZE]);

/* Whether free() has aborted because the pointer's chunk was free already, and not because the heap
 * is damaged. */
bool crash_chunk_was_free(const struct address_space *space, const char *message, uint64_t pointer);
