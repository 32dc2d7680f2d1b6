#include "target/module_recovery.h"

#include <elf.h>
#include <errno.h>

#include "procfs/memory.h"

#define MAX_BYTES (UINT64_C(512) << 20)
#define MAX_SEGMENTS 64

struct layout {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t bias, size;
};

static bool read_layout(pid_t tid, uint64_t start, struct layout *layout)
{
    Elf64_Ehdr *header = &layout->header;
    if (memory_read(tid, start, header, sizeof *header) < 0 ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MAX_SEGMENTS ||
        memory_read(tid, start + header->e_phoff, layout->segments,
                    header->e_phnum * sizeof(Elf64_Phdr)) < 0)
        return false;
    for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + header->e_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD && segment->p_type != PT_DYNAMIC)
            continue;
        if (segment->p_offset > MAX_BYTES || segment->p_filesz > MAX_BYTES - segment->p_offset)
            return false;
        if (!layout->size)
            layout->bias = start - (segment->p_vaddr - segment->p_offset);
        layout->size = max_u64(layout->size, segment->p_offset + segment->p_filesz);
    }
    return layout->size >= sizeof *header;
}

/* glibc's loader adds the load bias to the addresses in the dynamic section. This undoes that. */
static void unrelocate(uint8_t *entries, size_t size, uint64_t bias)
{
    for (Elf64_Dyn entry; size >= sizeof entry; size -= sizeof entry, entries += sizeof entry) {
        memcpy(&entry, entries, sizeof entry);
        if (entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(entries, &entry, sizeof entry);
    }
}

int module_recover(pid_t tid, const struct maps *maps, const struct mapping *mapping,
                   struct elf_file **file, struct failure *why)
{
    struct layout layout = {0};
    if (!read_layout(tid, maps_head_of(maps, mapping)->range.start, &layout))
        return fail(why, ENOENT, "it was deleted or replaced, and its headers are not in memory");
    uint8_t *bytes = xzalloc(layout.size, 1);
    const Elf64_Phdr *end = layout.segments + layout.header.e_phnum;
    for (const Elf64_Phdr *segment = layout.segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD)
            memory_read_some(tid, layout.bias + segment->p_vaddr, bytes + segment->p_offset,
                             segment->p_filesz);
    }
    for (const Elf64_Phdr *segment = layout.segments; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            unrelocate(bytes + segment->p_offset, segment->p_filesz, layout.bias);
    }
    layout.header.e_shoff = layout.header.e_shnum = layout.header.e_shstrndx = 0;
    memcpy(bytes, &layout.header, sizeof layout.header);
    int result = elf_file_from_memory(bytes, layout.size, file, why);
    free(bytes);
    return result;
}
