#include "arch/register_sets.h"

#include <string.h>

struct registers register_sets_general(const elf_gregset_t general)
{
    struct registers registers;
    _Static_assert(sizeof(elf_gregset_t) == sizeof registers, "the layouts are the same");
    memcpy(&registers, general, sizeof registers);
    return registers;
}

void register_sets_add(struct registers *registers, struct buffer *vectors, uint32_t type,
                       const uint8_t *bytes, size_t size)
{
    (void)registers;
    if (type == CPU_VECTOR_REGISTER_SET)
        buffer_append(vectors, bytes, size);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): another CPU writes to it. */
size_t register_sets_preserved_vectors(const struct buffer *vectors,
                                       uint64_t words[MOST_PRESERVED_VECTORS])
{
    (void)vectors;
    (void)words;
    return 0;
}
