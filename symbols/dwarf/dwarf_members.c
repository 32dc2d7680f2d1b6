#include "symbols/dwarf/dwarf_members.h"

#include <dwarf.h>

#include "base/buffer.h"

#define MAX_NAMES 2
#define MAX_STEPS 64 /* a damaged type may contain itself */

/* A smaller variable, such as a list's head and tail, is one thing to its programmer. */
#define LARGE_VARIABLE 64

/* A place inside an object. */
struct position {
    Dwarf_Die type; /* without typedefs and qualifiers */
    uint64_t offset;
};

struct member {
    Dwarf_Die die, type;
    uint64_t offset, size;
};

struct path {
    struct buffer text;
    size_t named_length; /* of the text up to its last name */
    unsigned names;
    bool has_aggregate; /* among the named members */
};

/* With -fdebug-types-section a declaration stands for the definition in a type unit. */
static bool resolve(Dwarf_Die *type)
{
    Dwarf_Attribute signature;
    return dwarf_peel_type(type, type) == 0 &&
           (!dwarf_attr(type, DW_AT_signature, &signature) || dwarf_formref_die(&signature, type));
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), type) && resolve(type);
}

/* 0 if unknown: compilers only declare a class that another file is sure to describe. */
static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_array(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_array_type;
}

/* False unless the DIE is a field or a base class that covers the offset. Static members and
 * virtual bases have no constant location. */
static bool read_member(Dwarf_Die *die, uint64_t offset, struct member *member)
{
    Dwarf_Attribute location;
    Dwarf_Word start;
    if ((dwarf_tag(die) != DW_TAG_member && dwarf_tag(die) != DW_TAG_inheritance) ||
        dwarf_formudata(dwarf_attr(die, DW_AT_data_member_location, &location), &start) != 0 ||
        start > offset || !type_of(die, &member->type))
        return false;
    member->die = *die;
    member->offset = start;
    member->size = size_of(&member->type);
    return member->size == 0 || offset - start < member->size;
}

/* Members overlap where one is empty, or lies in the padding of a base class. */
static bool beats(const struct member *member, const struct member *other)
{
    if (member->offset != other->offset)
        return member->offset > other->offset;
    return member->size > other->size || other->size <= 1;
}

static bool find_member(struct position *position, struct member *best)
{
    Dwarf_Die die;
    struct member member;
    bool is_found = false;
    if (dwarf_child(&position->type, &die) != 0)
        return false;
    Dwarf_Off reached;
    do {
        reached = dwarf_dieoffset(&die);
        if (read_member(&die, position->offset, &member) && (!is_found || beats(&member, best))) {
            *best = member;
            is_found = true;
        }
    } while (dwarf_siblingof(&die, &die) == 0 && dwarf_dieoffset(&die) > reached);
    return is_found;
}

/* The names that C++ libraries and compilers reserve for themselves. */
static bool is_internal(const char *name)
{
    return strncmp(name, "_M_", 3) == 0 || strncmp(name, "__", 2) == 0 ||
           strncmp(name, "_vptr", 5) == 0;
}

/* Base classes and anonymous structs add no name. */
static bool enter_member(struct position *position, struct path *path)
{
    struct member member;
    if (!find_member(position, &member))
        return false;
    const char *name = dwarf_tag(&member.die) == DW_TAG_member ? dwarf_diename(&member.die) : NULL;
    if (name && is_internal(name))
        return false;
    if (name) {
        buffer_printf(&path->text, ".%s", name);
        path->named_length = path->text.count;
        path->names++;
        path->has_aggregate |= is_struct(&member.type) || is_array(&member.type);
    }
    *position = (struct position){member.type, position->offset - member.offset};
    return true;
}

static bool enter_element(struct position *position, struct path *path)
{
    Dwarf_Die element;
    uint64_t size = type_of(&position->type, &element) ? size_of(&element) : 0;
    if (size == 0)
        return false;
    buffer_printf(&path->text, "[]");
    *position = (struct position){element, position->offset % size};
    return true;
}

static bool descend(const struct dwarf_variables *variables, struct position *position,
                    struct path *path)
{
    if (is_array(&position->type))
        return enter_element(position, path);
    return is_struct(&position->type) &&
           !dwarf_variables_is_library_type(variables, &position->type) &&
           enter_member(position, path);
}

char *dwarf_members_describe(const struct dwarf_variables *variables, struct range extent,
                             uint64_t address)
{
    struct position position = {.offset = address - extent.start};
    if (!dwarf_variables_find(variables, extent.start, &position.type) || !resolve(&position.type))
        return NULL;
    struct path path = {0};
    for (int step = 0; step < MAX_STEPS && path.names < MAX_NAMES; step++) {
        if (!descend(variables, &position, &path))
            break;
    }
    bool is_useful = path.names > 0 && (range_size(extent) >= LARGE_VARIABLE || path.has_aggregate);
    char *text = is_useful ? xformat("%.*s", (int)path.named_length, path.text.items) : NULL;
    VEC_FREE(&path.text);
    return text;
}
