#include "arch/register_sets.h"

#include <string.h>

#include "sve_header.h"

#define VECTOR_SIZE 16

/* A call preserves the low halves of v8 to v15. */
#define FIRST_PRESERVED_VECTOR 8

struct registers register_sets_general(const elf_gregset_t general)
{
    struct registers registers = {.syscall = -1};
    _Static_assert(sizeof(elf_gregset_t) == sizeof registers.user, "the layouts are the same");
    memcpy(&registers.user, general, sizeof registers.user);
    return registers;
}

/* Where the CPU has SVE, gcore writes that set in place of NT_FPREGSET. Each V register is the low
 * end of a Z register. */
static void add_sve(struct buffer *vectors, const uint8_t *bytes, size_t size)
{
    struct sve_header header;
    if (size < sizeof header)
        return;
    memcpy(&header, bytes, sizeof header);
    size_t length = header.flags & HAS_SVE_STATE ? header.vector_size : VECTOR_SIZE;
    if (length < VECTOR_SIZE || size - sizeof header < VECTORS * length)
        return;
    for (size_t i = 0; i < VECTORS; i++)
        buffer_append(vectors, bytes + sizeof header + i * length, VECTOR_SIZE);
}

void register_sets_add(struct registers *registers, struct buffer *vectors, uint32_t type,
                       const uint8_t *bytes, size_t size)
{
    if (type == NT_ARM_TLS && size >= sizeof registers->thread_pointer)
        memcpy(&registers->thread_pointer, bytes, sizeof registers->thread_pointer);
    else if (type == CPU_VECTOR_REGISTER_SET && !vectors->count)
        buffer_append(vectors, bytes, size);
    else if (type == NT_ARM_SVE && !vectors->count)
        add_sve(vectors, bytes, size);
}

size_t register_sets_preserved_vectors(const struct buffer *vectors,
                                       uint64_t words[MOST_PRESERVED_VECTORS])
{
    if (vectors->count < (size_t)VECTORS * VECTOR_SIZE)
        return 0;
    for (size_t i = 0; i < MOST_PRESERVED_VECTORS; i++)
        memcpy(&words[i], vectors->items + (FIRST_PRESERVED_VECTOR + i) * VECTOR_SIZE,
               sizeof *words);
    return MOST_PRESERVED_VECTORS;
}
