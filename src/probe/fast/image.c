#include "probe/fast/image.h"

#include "base/hash.h"
#include "gate/offsets.h"

extern const uint8_t GATE_ELF[], GATE_ELF_END[];

int image_open(struct image *image, struct failure *why)
{
    size_t size = (uintptr_t)GATE_ELF_END - (uintptr_t)GATE_ELF;
    int result = elf_file_from_memory(GATE_ELF, size, &image->elf, why);
    if (result < 0)
        return result;
    static const char *const names[] = {"gate_enter", "gate_call_through"};
    struct elf_symbol entries[COUNT_OF(names)];
    elf_file_find_functions(image->elf, names, COUNT_OF(names), entries);
    image->enter = entries[0].address;
    image->call_through = entries[1].address;
    image->code.address = GATE_IMAGE_AT;
    image->code.bytes = elf_file_bytes(image->elf, GATE_IMAGE_AT, &image->code.size);
    image->hash = hash_bytes(image->code.bytes, image->code.size);
    return 0;
}

void image_close(struct image *image)
{
    elf_file_destroy(image->elf);
    image->elf = NULL;
}
