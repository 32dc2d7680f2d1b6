/* Results that follow from a file's contents alone, kept so that a file which is loaded again is
 * not searched or decoded again. They outlast the closing of the file, unless it has been written
 * to when it is next opened. Only the thread that opened the file may use them. */
#pragma once

#include "base/intern.h"

struct elf_file;

enum memo_topic {
    MEMO_FUNCTIONS,
    MEMO_EXPORT,
    MEMO_RELOCATION,
    MEMO_BRANCHES,
    MEMO_ONLY_JUMP,
    MEMO_BASIC_BLOCK,
    MEMO_DISPLACED_BYTES,
};

/* All that a result depends on, besides the file. */
struct memo_key {
    uint64_t topic; /* an enum memo_topic */
    uint64_t inputs[2];
};

/* All zeros is an empty one. */
struct memo {
    struct intern keys;
    VEC(struct interned) results; /* by the number of the key */
};

void memo_clear(struct memo *memo);

/* The result that was kept under the key, or NULL. It lasts until the next one is kept. `file` may
 * be NULL, here and below. */
const struct interned *elf_file_recall(const struct elf_file *file, struct memo_key key);

/* The same for a result of a known size, which is copied. */
bool elf_file_recall_into(const struct elf_file *file, struct memo_key key, void *result,
                          size_t size);

/* Copies the result, which must have no pointers into the file. The key must be new. A closed file
 * reads as empty, so nothing is kept for it, nor recalled. */
void elf_file_remember(struct elf_file *file, struct memo_key key, const void *result, size_t size);
