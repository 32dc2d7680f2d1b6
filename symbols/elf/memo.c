#include "symbols/elf/memo.h"

#include "symbols/elf/elf_image.h"

void memo_clear(struct memo *memo)
{
    VEC_EACH (result, &memo->results)
        free(result->bytes);
    VEC_FREE(&memo->results);
    intern_clear(&memo->keys);
}

const struct interned *elf_file_recall(const struct elf_file *file, struct memo_key key)
{
    size_t number;
    return file && file->elf && intern_find(&file->memo.keys, &key, sizeof key, &number)
               ? &file->memo.results.items[number]
               : NULL;
}

bool elf_file_recall_into(const struct elf_file *file, struct memo_key key, void *result,
                          size_t size)
{
    const struct interned *kept = elf_file_recall(file, key);
    if (kept)
        memcpy(result, kept->bytes, size);
    return kept;
}

void elf_file_remember(struct elf_file *file, struct memo_key key, const void *result, size_t size)
{
    if (!file || !file->elf)
        return;
    intern_add(&file->memo.keys, &key, sizeof key);
    VEC_PUSH(&file->memo.results, {size ? xcopy(result, size) : NULL, size});
}
