#include "symbols/elf/debug_copy.h"

#include <unistd.h>

#include "base/text.h"
#include "symbols/elf/elf_image.h"

#define ALIGNMENT 8

/* The copy has the ELF header, one empty segment, the section headers, and then the sections. */
struct copy_head {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
};

typedef VEC(Elf64_Shdr) section_list;

static bool starts_with(const char *name, const char *prefix)
{
    return name && text_starts_with(name, prefix);
}

static bool is_wanted(const Elf64_Shdr *header, const char *name)
{
    if (header->sh_type == SHT_NOBITS || (header->sh_flags & SHF_ALLOC))
        return false;
    /* The locations of variables, and macros, are large and name no code. */
    if (starts_with(name, ".debug_loc") || starts_with(name, ".debug_mac"))
        return false;
    return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_STRTAB ||
           starts_with(name, ".debug_") || starts_with(name, ".zdebug_") ||
           starts_with(name, ".gnu_debugaltlink");
}

/* Lists every section, with the type SHT_NOBITS for those that are left out. Returns the size of
 * the others, or UINT64_MAX if the file is damaged. `unpacked` gets what decompression adds. */
static uint64_t list_sections(const struct elf_file *file, section_list *sections,
                              uint64_t *unpacked)
{
    size_t names;
    VEC_PUSH(sections, {0});
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return UINT64_MAX;
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        Elf64_Shdr *header = VEC_PUSH(sections, {0});
        Elf64_Chdr packed;
        if (!gelf_getshdr(section, header) || sections->count >= SHN_LORESERVE)
            return UINT64_MAX;
        if (!is_wanted(header, elf_strptr(file->elf, names, header->sh_name))) {
            header->sh_type = SHT_NOBITS;
            continue;
        }
        if (header->sh_size > file->image.size)
            return UINT64_MAX;
        total += align_up(header->sh_size, ALIGNMENT);
        if ((header->sh_flags & SHF_COMPRESSED) && gelf_getchdr(section, &packed))
            *unpacked += min_u64(packed.ch_size, UINT32_MAX);
    }
    return total;
}

static size_t headers_size(const section_list *sections)
{
    return sizeof(struct copy_head) + sections->count * sizeof(Elf64_Shdr);
}

static bool fill(const struct elf_file *file, section_list *sections, uint8_t *bytes)
{
    size_t at = headers_size(sections);
    VEC_EACH (section, sections) {
        size_t size = section->sh_type == SHT_NOBITS ? 0 : section->sh_size;
        if (size &&
            pread(file->image.fd, bytes + at, size, (off_t)section->sh_offset) != (ssize_t)size)
            return false;
        section->sh_offset = at;
        at += align_up(size, ALIGNMENT);
    }
    struct copy_head head = {.segment.p_type = PT_LOAD};
    gelf_getehdr(file->elf, &head.header);
    head.header.e_phoff = offsetof(struct copy_head, segment);
    head.header.e_phnum = 1;
    head.header.e_shoff = sizeof head;
    head.header.e_shnum = (Elf64_Half)sections->count;
    memcpy(bytes, &head, sizeof head);
    memcpy(bytes + sizeof head, sections->items, sections->count * sizeof *sections->items);
    return elf_file_is_intact(file);
}

struct elf_file *debug_copy(const struct elf_file *file, uint64_t limit, size_t *size)
{
    section_list sections = {0};
    uint64_t unpacked = 0, packed = list_sections(file, &sections, &unpacked);
    struct elf_file *copy = NULL;
    *size = 0;
    if (packed <= limit && headers_size(&sections) + packed + unpacked <= limit) {
        size_t total = headers_size(&sections) + packed;
        uint8_t *bytes = xzalloc(total, 1);
        if (fill(file, &sections, bytes))
            copy = elf_file_adopt(bytes, total);
        else
            free(bytes);
        *size = copy ? total + unpacked : 0;
    }
    VEC_FREE(&sections);
    return copy;
}
