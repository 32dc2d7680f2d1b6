/* What an ELF file offers to other files, and what it takes from them. Addresses are the file's
 * own, and names last as long as the file. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

/* What the dynamic loader stores in a pointer, such as an entry of the GOT. */
struct elf_relocation {
    const char *symbol; /* NULL if the pointer becomes the load bias plus `addend` */
    bool is_weak;
    uint64_t addend;
};

/* False if no dynamic relocation applies to that address. */
bool elf_file_find_relocation(struct elf_file *file, uint64_t address,
                              struct elf_relocation *relocation);

struct elf_export {
    const char *name;
    uint64_t address; /* 0 for an IFUNC, whose code is chosen at run time */
};

/* Finds a function in .dynsym. */
bool elf_file_find_export(struct elf_file *file, const char *name, struct elf_export *export);

typedef VEC(struct elf_export) elf_export_list;

/* Appends the functions of .symtab, or else of .dynsym, that are neither local nor hidden, and
 * whose names `wanted` accepts. */
void elf_file_list_public_functions(struct elf_file *file,
                                    bool (*wanted)(const void *context, const char *name),
                                    const void *context, elf_export_list *functions);
