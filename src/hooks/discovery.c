#include "hooks/discovery.h"

#include <string.h>

#include "base/text.h"
#include "hooks/allocators.h"
#include "hooks/module_code.h"
#include "symbols/elf/linkage.h"

static const char *const SANITIZER_SYMBOLS[] = {"__asan_init", "__lsan_init", "__tsan_init",
                                                "__msan_init", "__hwasan_init"};

/* One module's symbols for a list of names: first the signatures' names, in their order, and then
 * those of stand-ins, and those that identify allocators and sanitizers. */
struct lookup {
    const struct module *module;
    VEC(const char *) names;
    struct elf_symbol *symbols;
    VEC(size_t) found; /* the positions of those that the module has */
};

static void add_names(struct lookup *lookup, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count && names[i]; i++)
        VEC_PUSH(&lookup->names, names[i]);
}

static struct lookup look_up(const struct module *module, struct signatures signatures)
{
    struct lookup lookup = {.module = module};
    bool use_debug_files = module->is_main;
    for (size_t i = 0; i < signatures.count; i++) {
        VEC_PUSH(&lookup.names, signatures.items[i].name);
        use_debug_files |= signatures.items[i].is_custom;
    }
    for (size_t i = 0; i < signatures.count; i++)
        add_names(&lookup, &signatures.items[i].stand_in, 1);
    for (const struct allocator *allocator = ALLOCATORS; allocator < ALLOCATORS + ALLOCATOR_COUNT;
         allocator++) {
        add_names(&lookup, allocator->unique_symbols, COUNT_OF(allocator->unique_symbols));
        add_names(&lookup, allocator->new_helpers, COUNT_OF(allocator->new_helpers));
    }
    for (size_t i = 0; i < FOREIGN_ALLOCATOR_COUNT; i++)
        add_names(&lookup, &FOREIGN_ALLOCATORS[i].allocate, 1);
    add_names(&lookup, SANITIZER_SYMBOLS, COUNT_OF(SANITIZER_SYMBOLS));
    lookup.symbols = xzalloc(lookup.names.count, sizeof *lookup.symbols);
    module_find_functions(module, use_debug_files, lookup.names.items, lookup.names.count,
                          lookup.symbols);
    for (size_t i = 0; i < lookup.names.count; i++) {
        if (lookup.symbols[i].found)
            VEC_PUSH(&lookup.found, i);
    }
    return lookup;
}

/* The address in the process of the function named `prefix` + `name`, or 0. */
static uint64_t address_of(const struct lookup *lookup, const char *prefix, const char *name)
{
    size_t skipped = strlen(prefix);
    VEC_EACH (position, &lookup->found) {
        const char *known = lookup->names.items[*position];
        if (name && strncmp(known, prefix, skipped) == 0 && strcmp(known + skipped, name) == 0)
            return lookup->symbols[*position].address + lookup->module->bias;
    }
    return 0;
}

static bool defines_any(const struct lookup *lookup, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (address_of(lookup, "", names[i]))
            return true;
    }
    return false;
}

static const struct allocator *allocator_of(const struct lookup *lookup)
{
    for (const struct allocator *allocator = ALLOCATORS; allocator < ALLOCATORS + ALLOCATOR_COUNT;
         allocator++) {
        if (defines_any(lookup, allocator->unique_symbols, COUNT_OF(allocator->unique_symbols)))
            return allocator;
    }
    return NULL;
}

static bool file_name_starts_with(const struct module *module, const char *start)
{
    return start && text_starts_with(basename(module->path), start);
}

/* Whether the module's operator new and delete belong to the allocator. If not, they are the C++
 * runtime's, which call malloc, or the program's, which may do anything. */
static bool has_own_operators(const struct lookup *lookup, const struct allocator *allocator)
{
    return allocator &&
           (file_name_starts_with(lookup->module, allocator->library) ||
            defines_any(lookup, allocator->new_helpers, COUNT_OF(allocator->new_helpers)));
}

/* Finds the stand-in for a throwing `new`: the allocator's malloc or memalign, which cannot throw
 * and whose blocks its `delete` accepts. Returns 0 if there is none, as in tcmalloc's debug build,
 * whose `delete` checks that a block came from `new`. */
static uint64_t stand_in_for(const struct lookup *lookup, const struct allocator *allocator,
                             const struct call_spec *spec)
{
    const char *name = spec->passed_first ? "memalign" : "malloc";
    if (!allocator || strstr(basename(lookup->module->path), "_debug"))
        return 0;
    uint64_t prefixed = address_of(lookup, allocator->prefix, name);
    return prefixed ? prefixed : address_of(lookup, "", name);
}

static struct hook make_hook(const struct lookup *lookup, const struct allocator *allocator,
                             const struct signature *signature, struct elf_symbol symbol)
{
    const struct module *module = lookup->module;
    uint64_t entry = symbol.address + module->bias;
    struct hook hook = {
        signature,
        module,
        .allocator = allocator ? allocator->name : NULL,
        .code = {entry, symbol.size ? entry + symbol.size : module_function_at(module, entry).end},
        .spec = signature->spec,
        .patchable_bytes = SIZE_MAX,
    };
    if (allocator && allocator->new_never_throws && signature->is_operator)
        hook.spec.throws = false;
    if (signature->stand_in)
        hook.stand_in = address_of(lookup, "", signature->stand_in);
    else if (hook.spec.throws && !signature->is_custom)
        hook.stand_in = stand_in_for(lookup, allocator, &hook.spec);
    if (hook.spec.role == ROLE_FREE_HEAP && !hook.stand_in)
        hook.spec.role = ROLE_OPAQUE;
    return hook;
}

static void add_hooks(const struct lookup *lookup, const struct allocator *allocator,
                      struct signatures signatures, hook_list *hooks)
{
    const struct module *module = lookup->module;
    /* glibc's loader has private copies of libc functions, which --alloc and --free must not
     * match. */
    bool is_glibc_loader = file_name_starts_with(module, "ld-linux");
    bool operators = has_own_operators(lookup, allocator);
    /* Other definitions of mmap pass their calls on, and may call malloc, which would be nested. */
    bool mappings = !is_glibc_loader && (allocator || address_of(lookup, "", "malloc"));
    for (size_t i = 0; i < signatures.count; i++) {
        const struct signature *signature = &signatures.items[i];
        bool is_wanted = signature->is_for_residency ? mappings
                         : signature->is_operator
                             ? operators
                             : signature->spec.role == ROLE_LOADER ||
                                   !signatures.items[0].is_custom || !is_glibc_loader;
        struct elf_symbol symbol = lookup->symbols[i];
        uint64_t entry = symbol.address + module->bias;
        if (symbol.found && range_has(module->code, entry) && !hooks_at(hooks, entry) && is_wanted)
            VEC_PUSH(hooks, make_hook(lookup, allocator, signature, symbol));
    }
}

static void add_unhooked(unhooked_list *unhooked, const hook_list *hooks, struct unhooked function)
{
    if (!range_has(function.module->code, function.entry) || hooks_at(hooks, function.entry))
        return;
    VEC_EACH (known, unhooked) {
        if (known->entry == function.entry && known->module == function.module)
            return;
    }
    VEC_PUSH(unhooked, function);
}

/* The name, if the module has such a function and it does more than return; or NULL. */
static const char *if_not_empty(const struct lookup *lookup, const char *name)
{
    for (size_t i = 0; i < lookup->names.count; i++) {
        struct elf_symbol symbol = lookup->symbols[i];
        if (symbol.size && strcmp(lookup->names.items[i], name) == 0 &&
            !code_only_returns(
                module_code(lookup->module, symbol.address + lookup->module->bias, symbol.size)))
            return name;
    }
    return NULL;
}

static void add_unhooked_operators(const struct lookup *lookup, const struct allocator *allocator,
                                   const hook_list *hooks, unhooked_list *unhooked)
{
    /* Only an allocator's own delete can free its blocks without calling free, and the C libraries
     * have none. */
    bool is_allocator = allocator ? allocator->entries[0] != NULL : address_of(lookup, "", "free");
    for (size_t i = 0; i < KNOWN_SIGNATURES.count; i++) {
        const struct signature *signature = &KNOWN_SIGNATURES.items[i];
        bool allocates = call_spec_allocates(&signature->spec);
        if (!lookup->symbols[i].found || !signature->is_operator || !(allocates || is_allocator))
            continue;
        struct unhooked function = {
            signature->name,
            lookup->module,
            lookup->symbols[i].address + lookup->module->bias,
            allocates,
            {if_not_empty(lookup, "_ZdlPv"), if_not_empty(lookup, "_ZdlPvm")},
        };
        add_unhooked(unhooked, hooks, function);
    }
}

static bool is_entry_of(const void *allocator, const char *name)
{
    return allocator_has_entry(allocator, name);
}

static void add_unknown_entries(const struct module *module, const struct allocator *allocator,
                                const hook_list *hooks, unhooked_list *unhooked)
{
    elf_export_list entries = {0};
    elf_file_list_public_functions(module->elf, is_entry_of, allocator, &entries);
    VEC_EACH (entry, &entries)
        add_unhooked(unhooked, hooks,
                     (struct unhooked){entry->name, module, entry->address + module->bias,
                                       .allocates = !allocator_entry_frees(entry->name)});
    VEC_FREE(&entries);
}

static void add_foreign_entries(const struct lookup *lookup, const hook_list *hooks,
                                unhooked_list *unhooked)
{
    for (size_t i = 0; i < FOREIGN_ALLOCATOR_COUNT; i++) {
        const struct foreign_allocator *foreign = &FOREIGN_ALLOCATORS[i];
        add_unhooked(unhooked, hooks,
                     (struct unhooked){foreign->allocate,
                                       lookup->module,
                                       address_of(lookup, "", foreign->allocate),
                                       true,
                                       {foreign->free}});
    }
}

bool hooks_find(const struct module *module, struct signatures signatures, hook_list *hooks,
                unhooked_list *unhooked)
{
    if (!module->elf)
        return true;
    struct lookup lookup = look_up(module, signatures);
    const struct allocator *allocator = allocator_of(&lookup);
    add_hooks(&lookup, allocator, signatures, hooks);
    if (signatures.items == KNOWN_SIGNATURES.items) {
        add_unhooked_operators(&lookup, allocator, hooks, unhooked);
        add_foreign_entries(&lookup, hooks, unhooked);
        if (allocator && allocator->entries[0])
            add_unknown_entries(module, allocator, hooks, unhooked);
    }
    bool plain = !defines_any(&lookup, SANITIZER_SYMBOLS, COUNT_OF(SANITIZER_SYMBOLS));
    VEC_FREE(&lookup.names);
    VEC_FREE(&lookup.found);
    free(lookup.symbols);
    return plain;
}
