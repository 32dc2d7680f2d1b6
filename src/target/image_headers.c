#include "target/image_headers.h"

#include <errno.h>

int image_headers_read(const struct process_view *view, uint64_t start,
                       struct image_headers *headers)
{
    Elf64_Ehdr *file = &headers->file;
    int result = view_read(view, start, file, sizeof *file);
    if (result < 0)
        return result;
    if (memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_ident[EI_CLASS] != ELFCLASS64)
        return -ENOEXEC;
    if (file->e_phnum > IMAGE_MAX_SEGMENTS)
        return -EFBIG;
    return view_read(view, start + file->e_phoff, headers->segments,
                     file->e_phnum * sizeof *headers->segments);
}

bool image_starts_at(const struct process_view *view, uint64_t address)
{
    char magic[SELFMAG];
    return view_read(view, address, magic, SELFMAG) == 0 && memcmp(magic, ELFMAG, SELFMAG) == 0;
}
