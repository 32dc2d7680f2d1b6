#include "symbols/dwarf/dwarf_allowance.h"

#include <gelf.h>
#include <string.h>

#include "base/text.h"

#define MIB (UINT64_C(1) << 20)
#define DOWNLOADER_COST (16 * MIB)

/* A damaged header may give any size. This bound keeps the sums from overflowing. */
#define MAX_SECTION_SIZE (UINT64_C(1) << 40)

/* The header of a .zdebug section does not give its inflated size. */
#define USUAL_COMPRESSION 5

/* A parsed line table takes about 16 times its encoding, but only the tables of sampled units are
 * parsed, and in a large file those are a small share. */
static uint64_t cost_of_lines(uint64_t size)
{
    return min_u64(16 * size, 8 * MIB + 2 * size);
}

/* A section that is not compressed is read in place, and the kernel can take those pages back. */
static uint64_t cost_of_section(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
    bool is_zdebug = text_starts_with(name, ".zdebug_");
    if (!is_zdebug && !text_starts_with(name, ".debug_"))
        return 0;
    GElf_Chdr compression;
    bool is_compressed = (header->sh_flags & SHF_COMPRESSED) && gelf_getchdr(section, &compression);
    uint64_t size =
        min_u64(is_compressed ? compression.ch_size : header->sh_size, MAX_SECTION_SIZE) *
        (is_zdebug ? USUAL_COMPRESSION : 1);
    return (is_compressed || is_zdebug ? size : 0) +
           (strcmp(strchr(name, '_'), "_line") == 0 ? cost_of_lines(size) : 0);
}

static uint64_t cost_of(Elf *elf)
{
    size_t names;
    uint64_t cost = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && header.sh_type != SHT_NOBITS)
            cost += cost_of_section(section, &header, name);
    }
    return cost;
}

static bool fits(struct dwarf_allowance *allowance, uint64_t cost)
{
    uint64_t total = allowance->spent + cost;
    if (total > allowance->limit && (!allowance->needed || total < allowance->needed))
        allowance->needed = total;
    return total <= allowance->limit;
}

bool dwarf_allowance_take(struct dwarf_allowance *allowance, Elf *elf, uint64_t *taken)
{
    if (!allowance)
        return true;
    uint64_t cost = cost_of(elf);
    if (!fits(allowance, cost))
        return false;
    *taken += cost;
    allowance->spent += cost;
    allowance->most_spent = max_u64(allowance->most_spent, allowance->spent);
    return true;
}

bool dwarf_allowance_may_fetch(struct dwarf_allowance *allowance)
{
    return !allowance || fits(allowance, DOWNLOADER_COST);
}
