/* The register sets of a thread, in the layouts of the notes of a core file and of ptrace. */
#pragma once

#include <sys/procfs.h>

#include "arch/registers.h"
#include "base/buffer.h"

/* The registers as far as NT_PRSTATUS has them. */
struct registers register_sets_general(const elf_gregset_t general);

/* Adds what a note of another type says of the thread, if anything. `vectors` gets the layout of
 * CPU_VECTOR_REGISTER_SET. */
void register_sets_add(struct registers *registers, struct buffer *vectors, uint32_t type,
                       const uint8_t *bytes, size_t size);

#define MOST_PRESERVED_VECTORS 8

/* Copies the words of the vector registers that a function call preserves, and returns their
 * number. A compiler may keep a pointer in one. */
size_t register_sets_preserved_vectors(const struct buffer *vectors,
                                       uint64_t words[MOST_PRESERVED_VECTORS]);
