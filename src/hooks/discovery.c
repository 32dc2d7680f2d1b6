#include "hooks/discovery.h"

#include <string.h>

#include "hooks/module_code.h"

static const char *const SANITIZER_SYMBOLS[] = {"__asan_init", "__lsan_init", "__tsan_init",
                                                "__msan_init"};

/* One module's symbols for a list of names: first the signatures' names, in their order, and then
 * the names that identify allocators and sanitizers. */
struct lookup {
    const struct module *module;
    VEC(const char *) names;
    struct elf_symbol *symbols;
};

static struct lookup look_up(const struct module *module, struct signatures signatures)
{
    struct lookup lookup = {.module = module};
    bool use_debug_files = module->is_main;
    for (size_t i = 0; i < signatures.count; i++) {
        VEC_PUSH(&lookup.names, signatures.items[i].name);
        use_debug_files |= signatures.items[i].is_custom;
    }
    for (const struct allocator *allocator = ALLOCATORS; allocator < ALLOCATORS + ALLOCATOR_COUNT;
         allocator++) {
        for (size_t i = 0; i < COUNT_OF(allocator->unique_symbols) && allocator->unique_symbols[i];
             i++)
            VEC_PUSH(&lookup.names, allocator->unique_symbols[i]);
        if (allocator->new_helper)
            VEC_PUSH(&lookup.names, allocator->new_helper);
    }
    for (size_t i = 0; i < COUNT_OF(SANITIZER_SYMBOLS); i++)
        VEC_PUSH(&lookup.names, SANITIZER_SYMBOLS[i]);
    lookup.symbols = xzalloc(lookup.names.count, sizeof *lookup.symbols);
    module_find_functions(module, use_debug_files, lookup.names.items, lookup.names.count,
                          lookup.symbols);
    return lookup;
}

/* The address in the process of the function named `prefix` + `name`, or 0. */
static uint64_t address_of(const struct lookup *lookup, const char *prefix, const char *name)
{
    size_t skipped = strlen(prefix);
    for (size_t i = 0; name && i < lookup->names.count; i++) {
        const char *known = lookup->names.items[i];
        if (lookup->symbols[i].found && strncmp(known, prefix, skipped) == 0 &&
            strcmp(known + skipped, name) == 0)
            return lookup->symbols[i].address + lookup->module->bias;
    }
    return 0;
}

static const struct allocator *allocator_of(const struct lookup *lookup)
{
    for (const struct allocator *allocator = ALLOCATORS; allocator < ALLOCATORS + ALLOCATOR_COUNT;
         allocator++) {
        for (size_t i = 0; i < COUNT_OF(allocator->unique_symbols); i++) {
            if (address_of(lookup, "", allocator->unique_symbols[i]))
                return allocator;
        }
    }
    return NULL;
}

/* Whether the module's operator new and delete belong to the allocator. If not, they are the C++
 * runtime's, which call malloc, or the program's, which may do anything. */
static bool has_own_operators(const struct lookup *lookup, const struct allocator *allocator)
{
    const char *library = allocator ? allocator->library : NULL;
    return library && (strncmp(basename(lookup->module->path), library, strlen(library)) == 0 ||
                       address_of(lookup, "", allocator->new_helper));
}

/* Finds the stand-in for a throwing `new`: the allocator's malloc or memalign, which cannot throw
 * and whose blocks its `delete` accepts. Returns 0 if there is none, as in tcmalloc's debug build,
 * whose `delete` checks that a block came from `new`. */
static uint64_t stand_in_for(const struct lookup *lookup, const struct allocator *allocator,
                             const struct call_spec *spec)
{
    const char *name = spec->alignment ? "memalign" : "malloc";
    if (!allocator || strstr(basename(lookup->module->path), "_debug"))
        return 0;
    uint64_t prefixed = address_of(lookup, allocator->prefix, name);
    return prefixed ? prefixed : address_of(lookup, "", name);
}

bool hooks_find(const struct module *module, struct signatures signatures, hook_list *hooks)
{
    if (!module->elf)
        return true;
    struct lookup lookup = look_up(module, signatures);
    const struct allocator *allocator = allocator_of(&lookup);
    /* glibc's loader has private copies of libc functions, which --alloc and --free must not
     * match. */
    bool is_glibc_loader = strncmp(basename(module->path), "ld-linux", strlen("ld-linux")) == 0;
    bool operators = has_own_operators(&lookup, allocator);
    for (size_t i = 0; i < signatures.count; i++) {
        const struct signature *signature = &signatures.items[i];
        struct elf_symbol symbol = lookup.symbols[i];
        uint64_t entry = symbol.address + module->bias;
        if (!symbol.found || !range_has(module->code, entry) || hooks_at(hooks, entry) ||
            (signature->is_operator && !operators) || (signature->is_custom && is_glibc_loader))
            continue;
        VEC_PUSH(hooks, {signature, module, .allocator = allocator ? allocator->name : NULL,
                         .code = {entry, symbol.size ? entry + symbol.size
                                                     : module_function_at(module, entry).end},
                         .spec = signature->spec,
                         .stand_in = signature->spec.throws && !signature->is_custom
                                         ? stand_in_for(&lookup, allocator, &signature->spec)
                                         : 0,
                         .patchable_bytes = SIZE_MAX});
    }
    bool plain = true;
    for (size_t i = 0; i < COUNT_OF(SANITIZER_SYMBOLS); i++)
        plain &= !address_of(&lookup, "", SANITIZER_SYMBOLS[i]);
    VEC_FREE(&lookup.names);
    free(lookup.symbols);
    return plain;
}
