#include "hooks/requirements.h"

#include <errno.h>

#include "symbols/elf/linkage.h"

static int check_custom(const struct hook_table *hooks, struct failure *why)
{
    const struct signature *missing = hook_table_missing_custom(hooks);
    if (!missing)
        return 0;
    return remedy(
        why, fail(why, ENOENT, "none of its files defines a function %s of its own", missing->name),
        "Check the name with nm; C++ and Rust need the mangled one. An inlined function or "
        "an IFUNC cannot be hooked, and a stripped one needs --debug-dir.");
}

static bool has_readable_module(const struct address_space *space)
{
    VEC_EACH (module, address_space_modules(space)) {
        if ((*module)->elf)
            return true;
    }
    return false;
}

/* Whether the program is the dynamic loader itself, as after `ld.so ./program`. */
static bool is_run_by_its_loader(const struct address_space *space)
{
    const struct module *program = address_space_executable(space);
    struct elf_export export;
    return program && program->elf &&
           elf_file_find_export(program->elf, LOADER_SIGNATURE.name, &export);
}

int requirements_check_traceable(const struct hook_table *hooks, const struct address_space *space,
                                 struct failure *why)
{
    if (hook_table_has_sanitizer(hooks))
        return remedy(why,
                      fail(why, ENOTSUP,
                           "it is built with a sanitizer, whose leak check fails under a tracer"),
                      "Profile a build without one.");
    if (address_space_modules(space)->count && !has_readable_module(space))
        return fail(why, ENOTSUP, "none of its files can be read as 64-bit ELF");
    return 0;
}

int requirements_check(const struct hook_table *hooks, const struct address_space *space,
                       struct failure *why)
{
    int result = requirements_check_traceable(hooks, space, why);
    if (result < 0)
        return result;
    if (hook_table_is_custom(hooks))
        return check_custom(hooks, why);
    struct program_info program = address_space_program(space);
    if (hook_table_has_allocator(hooks) || !program.entry || program.loader_base ||
        is_run_by_its_loader(space))
        return 0;
    if (program.has_go)
        return remedy(why, fail(why, ENOENT, "it is a Go program with no C allocator"),
                      "Go has a heap profile of its own: import net/http/pprof, and fetch "
                      "/debug/pprof/heap.");
    return remedy(why, fail(why, ENOENT, "no allocator found: none of its files defines malloc"),
                  "A static program that is stripped needs its symbol table: give the directory of "
                  "its debug file, or of a copy that is not stripped, with --debug-dir. For "
                  "another allocator use --alloc.");
}
