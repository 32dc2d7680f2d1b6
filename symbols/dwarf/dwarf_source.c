#include "symbols/dwarf/dwarf_source.h"

#include <dwarf.h>
#include <string.h>

/* A string attribute, which may be on the declaration or the abstract instance that the DIE refers
 * to. */
static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
    return text && *text ? text : NULL;
}

/* Used instead of dwarf_decl_line(), which fails an assertion on a line number out of range. */
static uint32_t line_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word line;
    return dwarf_formudata(attribute, &line) == 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

static bool is_inside(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/';
}

/* libdw prefixes DW_AT_comp_dir to some relative paths and not to others. That directory can itself
 * be relative, after -ffile-prefix-map, so a relative path may already include it. */
static struct source_place place_in(Dwarf_Die *unit, const char *file, uint32_t line)
{
    const char *directory = file && file[0] != '/' ? text_of(unit, DW_AT_comp_dir) : NULL;
    if (directory && is_inside(file, directory))
        directory = NULL;
    return (struct source_place){directory, file, line};
}

struct source_place dwarf_source_of_address(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_place){0};
    return place_in(unit, dwarf_linesrc(row, NULL, NULL), line > 0 ? (uint32_t)line : 0);
}

struct source_place dwarf_source_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source_place){0};
    return place_in(unit, dwarf_filesrc(files, number, NULL, NULL),
                    line_of(dwarf_attr(inlined, DW_AT_call_line, &attribute)));
}

struct source_function dwarf_source_of_function(Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    const char *linkage_name = text_of(scope, DW_AT_linkage_name);
    return (struct source_function){
        .name = text_of(scope, DW_AT_name),
        .linkage_name = linkage_name ? linkage_name : text_of(scope, DW_AT_MIPS_linkage_name),
        .start_line = line_of(dwarf_attr_integrate(scope, DW_AT_decl_line, &attribute)),
    };
}
