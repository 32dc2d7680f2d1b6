#include "symbols/dwarf/dwarf_variables.h"

#include <dwarf.h>

#include "base/map.h"
#include "base/range_list.h"

/* Bounds the depth of recursion on a damaged file. */
#define MAX_NESTING 128

struct dwarf_variables {
    struct map types;   /* from a variable's address to the DIE of its type */
    range_list library; /* the DIEs of Rust's standard library, by their `addr` */
};

struct walk {
    struct dwarf_variables *variables;
    bool is_rust;
    uintptr_t reached; /* the last DIE visited, so that a damaged DW_AT_sibling cannot loop */
};

/* 0 unless the location is one fixed address. libdw keeps every expression that it parses, so the
 * first byte is checked beforehand. */
static uint64_t static_address(Dwarf_Die *variable)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Block block;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr address;
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) != 0 ||
        block.length == 0 || (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return 0;
    if (operations->atom == DW_OP_addr)
        return operations->number;
    bool is_known = dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
                    dwarf_formaddr(&indexed, &address) == 0;
    return is_known ? address : 0;
}

static void add_variable(struct dwarf_variables *variables, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    uint64_t address = static_address(variable);
    if (address && dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type))
        *(Dwarf_Die *)map_insert(&variables->types, address) = type;
}

/* A static member is defined outside its class, so types need not be searched. */
static bool may_hold_variables(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static bool is_standard_crate(Dwarf_Die *die)
{
    const char *name = dwarf_tag(die) == DW_TAG_namespace ? dwarf_diename(die) : NULL;
    return name &&
           (strcmp(name, "std") == 0 || strcmp(name, "alloc") == 0 || strcmp(name, "core") == 0);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static void add_descendants(struct walk *walk, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        uintptr_t position = (uintptr_t)die.addr;
        if (position <= walk->reached)
            return;
        walk->reached = position;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable)
            add_variable(walk->variables, &die);
        else if (may_hold_variables(tag))
            add_descendants(walk, &die, nesting + 1);
        if (walk->is_rust && nesting == 0 && is_standard_crate(&die))
            range_list_add(&walk->variables->library, (struct range){position, walk->reached + 1});
    } while (dwarf_siblingof(&die, &die) == 0);
}

struct dwarf_variables *dwarf_variables_create(Dwarf *dwarf)
{
    struct dwarf_variables *variables = xzalloc(1, sizeof *variables);
    variables->types = MAP_OF(Dwarf_Die);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
        if (type != DW_UT_compile && type != DW_UT_partial)
            continue;
        struct walk walk = {.variables = variables, .is_rust = dwarf_srclang(&die) == DW_LANG_Rust};
        add_descendants(&walk, &die, 0);
    }
    range_list_sort(&variables->library);
    return variables;
}

void dwarf_variables_destroy(struct dwarf_variables *variables)
{
    if (!variables)
        return;
    map_clear(&variables->types);
    VEC_FREE(&variables->library);
    free(variables);
}

bool dwarf_variables_find(const struct dwarf_variables *variables, uint64_t address,
                          Dwarf_Die *type)
{
    const Dwarf_Die *found = address ? map_find(&variables->types, address) : NULL;
    if (found)
        *type = *found;
    return found != NULL;
}

bool dwarf_variables_is_library_type(const struct dwarf_variables *variables, Dwarf_Die *type)
{
    return range_list_has(&variables->library, (uintptr_t)type->addr);
}
