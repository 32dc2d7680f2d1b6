/* Where a file is loaded in a process, and which of the executable mappings are its code.
 *
 * Those need not be mappings of the file. To get huge pages, some programs copy their code to
 * anonymous memory, and move that to the code's own address. The file's data segment stays. */
#pragma once

#include "symbols/module.h"
#include "target/process_view.h"

/* A mapping of the file whose code `code` may be: `code` itself, unless that looks like moved code.
 * NULL if it is generated code, or no code. */
const struct mapping *module_place_find_file(const struct process_view *view,
                                             const struct mapping *code);

/* Whether an ELF header in memory says that an executable segment starts at this mapping. */
bool module_place_is_elf_code(const struct process_view *view, const struct mapping *code);

/* Sets the module's bias, code and file offset, from its `elf`. `of_file` is the result of
 * module_place_find_file(). Fails if `code` is not the file's code. */
MUST_CHECK int module_place(struct module *module, const struct process_view *view,
                            const struct mapping *code, const struct mapping *of_file,
                            struct failure *why);
