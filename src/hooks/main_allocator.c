#include "hooks/main_allocator.h"

#include "hooks/allocators.h"

#define UNIQUE_SYMBOLS COUNT_OF(ALLOCATORS[0].unique_symbols)

/* From the weakest claim to the strongest. */
enum rank {
    RANK_NONE,
    RANK_C_LIBRARY,
    RANK_LINKED_IN, /* a known allocator that defines no malloc */
    RANK_OWN_MALLOC,
    RANK_MALLOC_IN_LIBRARY,
    RANK_MALLOC_IN_PROGRAM, /* the loader looks in the program first */
};

struct choice {
    const char *name;
    enum rank rank;
};

static bool is_c_library(const char *name)
{
    return strcmp(name, "glibc") == 0 || strcmp(name, "musl") == 0;
}

/* `name` is the module's known allocator, or NULL. Before glibc 2.32, the loader exports the
 * minimal malloc with which it starts up. */
static enum rank rank_of(const struct module *module, const char *name, bool defines_malloc)
{
    if (name && is_c_library(name))
        return RANK_C_LIBRARY;
    if (!defines_malloc || module->is_loader)
        return name ? RANK_LINKED_IN : RANK_NONE;
    if (module->is_main)
        return RANK_MALLOC_IN_PROGRAM;
    return name ? RANK_MALLOC_IN_LIBRARY : RANK_OWN_MALLOC;
}

static void consider(struct choice *best, const struct module *module, const char *name,
                     bool defines_malloc)
{
    enum rank rank = rank_of(module, name, defines_malloc);
    if (rank > best->rank)
        *best = (struct choice){name ? name : OWN_MALLOC, rank};
}

static void consider_module(struct choice *best, const struct module *module)
{
    size_t count = ALLOCATOR_COUNT * UNIQUE_SYMBOLS, first = 0;
    const char **names = xzalloc(count + 1, sizeof *names);
    struct elf_symbol *symbols = xzalloc(count + 1, sizeof *symbols);
    for (size_t i = 0; i < count; i++) {
        const char *const *unique = ALLOCATORS[i / UNIQUE_SYMBOLS].unique_symbols;
        names[i] = unique[i % UNIQUE_SYMBOLS] ? unique[i % UNIQUE_SYMBOLS] : unique[0];
    }
    names[count] = "malloc";
    module_find_functions(module, module->is_main, names, count + 1, symbols);
    while (first < count && !symbols[first].found)
        first++;
    consider(best, module, first < count ? ALLOCATORS[first / UNIQUE_SYMBOLS].name : NULL,
             symbols[count].found);
    free(symbols);
    free(names);
}

const char *main_allocator_of_modules(const module_list *modules)
{
    struct choice best = {0};
    VEC_EACH (module, modules) {
        if ((*module)->elf)
            consider_module(&best, *module);
    }
    return best.name;
}

const char *main_allocator_of_hooks(const hook_list *hooks)
{
    struct choice best = {0};
    VEC_EACH (hook, hooks)
        consider(&best, hook->module, hook->allocator,
                 strcmp(hook->signature->name, "malloc") == 0);
    return best.name;
}
