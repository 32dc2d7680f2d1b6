/* The scopes form a tree whose nodes are indexed on their first visit, so the cost follows the
 * code that was sampled and not the size of the file. */
#include "symbols/dwarf/dwarf_scopes.h"

#include <dwarf.h>
#include <gelf.h>

#include "base/range_index.h"

#define ROOT 0

/* Bounds the depth of recursion on a damaged file. */
#define MAX_NESTING 512

struct scope {
    Dwarf_Die die;
    bool is_indexed;
    struct range_index inner; /* from an address to the position in `all` of a child scope */
};

struct dwarf_scopes {
    Dwarf *dwarf;
    uint64_t code_start;
    VEC(struct scope) all;
};

/* The search for the scopes directly inside another. */
struct walk {
    struct dwarf_scopes *scopes;
    int wanted_tag;
    Dwarf_Off reached; /* the last DIE visited, so that a damaged DW_AT_sibling cannot loop */
    struct range_index found;
};

static uint64_t find_code_start(Elf *elf)
{
    uint64_t start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            start = min_u64(start, header.sh_addr);
    }
    return start;
}

static void add_scope(struct walk *walk, Dwarf_Die *die)
{
    struct dwarf_scopes *scopes = walk->scopes;
    size_t known_ranges = walk->found.entries.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* DWARF still describes code that the linker discarded, at an address near 0, and such a
         * range may be long enough to overlap real code. */
        if (start >= scopes->code_start)
            range_index_add(&walk->found, (struct range){start, end}, scopes->all.count);
    }
    if (walk->found.entries.count > known_ranges)
        VEC_PUSH(&scopes->all, (struct scope){.die = *die});
}

/* Whether to search the children of a DIE with this tag. A function may be defined anywhere: in a
 * namespace, a class or another function. An inlined call belongs to the nearest function or
 * inlined call around it. */
static bool may_hold(int tag, int wanted_tag)
{
    return wanted_tag == DW_TAG_subprogram ||
           (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static void add_descendants(struct walk *walk, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_dieoffset(&die) <= walk->reached)
            return;
        walk->reached = dwarf_dieoffset(&die);
        int tag = dwarf_tag(&die);
        if (tag == walk->wanted_tag)
            add_scope(walk, &die);
        if (may_hold(tag, walk->wanted_tag))
            add_descendants(walk, &die, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* With split DWARF, only the skeleton unit is used, which has lines but no functions. If asked for
 * the split unit, libdw would open whatever .dwo path the untrusted file names. */
static void add_units(struct walk *walk)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    while (dwarf_get_units(walk->scopes->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_scope(walk, &die);
    }
}

/* The index of a scope's children, built on first use. `depth` is the children's position in a
 * chain: SCOPE_UNIT, SCOPE_FUNCTION, or more for inlined calls. */
static const struct range_index *inner_scopes(struct dwarf_scopes *scopes, size_t position,
                                              size_t depth)
{
    struct scope scope = scopes->all.items[position]; /* a copy, since the walk adds scopes */
    if (!scope.is_indexed) {
        struct walk walk = {
            .scopes = scopes,
            .wanted_tag = depth == SCOPE_FUNCTION ? DW_TAG_subprogram : DW_TAG_inlined_subroutine,
        };
        if (depth == SCOPE_UNIT)
            add_units(&walk);
        else
            add_descendants(&walk, &scope.die, 0);
        range_index_seal(&walk.found);
        scopes->all.items[position] = (struct scope){scope.die, true, walk.found};
    }
    return &scopes->all.items[position].inner;
}

size_t dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address,
                         Dwarf_Die chain[SCOPE_MAX_DEPTH])
{
    size_t depth = 0;
    uint64_t position = ROOT;
    while (depth < SCOPE_MAX_DEPTH &&
           range_index_find(inner_scopes(scopes, position, depth), address, &position))
        chain[depth++] = scopes->all.items[position].die;
    return depth;
}

struct dwarf_scopes *dwarf_scopes_create(Dwarf *dwarf)
{
    struct dwarf_scopes *scopes = xzalloc(1, sizeof *scopes);
    scopes->dwarf = dwarf;
    scopes->code_start = find_code_start(dwarf_getelf(dwarf));
    VEC_PUSH(&scopes->all, (struct scope){0}); /* ROOT */
    return scopes;
}

void dwarf_scopes_destroy(struct dwarf_scopes *scopes)
{
    if (!scopes)
        return;
    VEC_EACH (scope, &scopes->all)
        range_index_release(&scope->inner);
    VEC_FREE(&scopes->all);
    free(scopes);
}
