#include "symbols/elf/dynamic.h"

#include "symbols/elf/cursor.h"

bool dynamic_find(const struct elf_image *image, int64_t wanted, uint64_t *value)
{
    struct cursor entries = cursor_at(image, image->dynamic.start);
    while (entries.address < image->dynamic.end) {
        int64_t tag = CURSOR_READ(&entries, int64_t);
        uint64_t word = CURSOR_READ(&entries, uint64_t);
        if (entries.failed || tag == DT_NULL)
            break;
        if (tag == wanted) {
            *value = word;
            return true;
        }
    }
    return false;
}
