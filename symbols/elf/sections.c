#include "symbols/elf/sections.h"

#include <string.h>

static Elf_Scn *find(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, wanted) == 0 && header->sh_size > 0 &&
            header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

struct section section_read(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = find(elf, name, &header);
    if (!section || ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return (struct section){0};
    Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return (struct section){0};
    return (struct section){header.sh_addr, data->d_buf, data->d_size};
}

bool section_exists(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return find(elf, name, &header) != NULL;
}

bool sections_have_dwarf(Elf *elf)
{
    return section_exists(elf, ".debug_info") || section_exists(elf, ".zdebug_info");
}

uint64_t sections_symtab_size(Elf *elf)
{
    GElf_Shdr symbols, strings;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &symbols) && symbols.sh_type == SHT_SYMTAB && symbols.sh_size &&
            gelf_getshdr(elf_getscn(elf, symbols.sh_link), &strings))
            return symbols.sh_size + strings.sh_size;
    }
    return 0;
}
