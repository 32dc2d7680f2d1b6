#include "hooks/gaps.h"

#include <ctype.h>

#include "base/buffer.h"
#include "hooks/reach.h"

#define MAX_NAMES_SHOWN 3
#define UNSEEN_ALLOCATIONS "some allocations may not be seen"
#define UNSEEN_FREES "freed blocks may show as in use"

static bool is_operator(const char *name)
{
    return strncmp(name, "_Z", 2) == 0;
}

static void append_name(struct buffer *text, const struct unhooked *function)
{
    if (is_operator(function->name))
        buffer_printf(text, "operator %s (%s)", function->allocates ? "new" : "delete",
                      function->name);
    else
        buffer_printf(text, "%s", function->name);
}

static void append_remedy(struct buffer *text, const struct unhooked *function)
{
    if (!function->allocates) {
        buffer_printf(text, "go by alloc_space, or name the functions with --alloc and --free");
        return;
    }
    buffer_printf(text, "profile them with --alloc %s", function->name);
    for (size_t i = 0; i < COUNT_OF(function->freed_by); i++) {
        if (function->freed_by[i])
            buffer_printf(text, " --free %s", function->freed_by[i]);
    }
    if (is_operator(function->name))
        buffer_printf(text, " --breakpoints trap");
}

/* Makes one warning of the first function and all the like in its module, and removes them. */
static void report_first(unhooked_list *unseen, struct warnings *gaps)
{
    struct unhooked first = unseen->items[0];
    struct buffer text = {0};
    size_t kept = 0, count = 0;
    buffer_printf(&text, "%s defines ", first.module->path);
    VEC_EACH (function, unseen) {
        if (function->module != first.module || function->allocates != first.allocates) {
            unseen->items[kept++] = *function;
        } else if (count++ < MAX_NAMES_SHOWN) {
            buffer_printf(&text, "%s", count > 1 ? ", " : "");
            append_name(&text, function);
        }
    }
    unseen->count = kept;
    if (count > MAX_NAMES_SHOWN)
        buffer_printf(&text, " and %zu more", count - MAX_NAMES_SHOWN);
    buffer_printf(&text, ", which may %s without calling a hooked function, so %s: ",
                  first.allocates ? "allocate" : "free",
                  first.allocates ? UNSEEN_ALLOCATIONS : UNSEEN_FREES);
    append_remedy(&text, &first);
    warnings_add(gaps, "%.*s", (int)text.count, (const char *)text.items);
    VEC_FREE(&text);
}

/* Of a function that allocates, or whose arguments we do not know. */
static bool is_named_for_freeing(const char *name)
{
    return strstr(name, "realloc") || strstr(name, "rezalloc") || strstr(name, "recalloc") ||
           strstr(name, "rallocx") || strstr(name, "destroy");
}

bool gaps_hook_may_free(const struct hook *hook)
{
    if (hook && hook->signature->spec.role == ROLE_OPAQUE)
        return is_named_for_freeing(hook->signature->name);
    return !hook || hook->spec.block || hook->spec.role == ROLE_REMAP ||
           hook->signature->spec.role == ROLE_FREE_HEAP;
}

bool gaps_find(unhooked_list *unhooked, const hook_list *hooks, const struct address_space *space,
               struct warnings *gaps)
{
    unhooked_list unseen = {0};
    size_t undecided = 0;
    VEC_EACH (function, unhooked) {
        /* A second search of its module, with more symbols, may have hooked it. */
        if (hooks_at(hooks, function->entry))
            continue;
        enum reach reach = reach_hook(space, hooks, function->entry, function->allocates);
        if (reach == REACH_NOT_SHOWN)
            VEC_PUSH(&unseen, *function);
        else if (reach == REACH_UNDECIDED)
            unhooked->items[undecided++] = *function;
    }
    unhooked->count = undecided;
    bool may_free = false;
    VEC_EACH (function, &unseen)
        may_free |= !function->allocates || is_named_for_freeing(function->name);
    while (unseen.count)
        report_first(&unseen, gaps);
    VEC_FREE(&unseen);
    return may_free;
}

bool gaps_hook_is_covered(const struct hook *hook, const hook_list *hooks,
                          const struct address_space *space)
{
    /* Without the loader's hook, a new library is still noticed when it first appears in a
     * sampled stack. */
    if (hook->spec.role == ROLE_LOADER)
        return true;
    return hook->spec.role != ROLE_FREE_HEAP &&
           reach_hook(space, hooks, hook->code.start, hook->spec.role != ROLE_FREE) == REACH_SHOWN;
}

void gaps_add_unplaced(struct warnings *gaps, const struct failure *why)
{
    const char *remedy = why->remedy;
    int length = (int)strlen(remedy);
    if (length < 2)
        warnings_add(gaps, "%s; its calls may not be seen", why->cause);
    else
        warnings_add(gaps, "%s; its calls may not be seen: %c%.*s", why->cause, tolower(remedy[0]),
                     length - 2, remedy + 1);
}

void gaps_add_unplaced_mapping(struct warnings *gaps, const struct failure *why)
{
    warnings_add(gaps, "%s; so resident_space may lack stacks, and no other type is affected",
                 why->cause);
}

void gaps_add_call(struct warnings *gaps, const struct hook *hook)
{
    const char *name = hook ? hook->signature->name : "a function";
    const char *path = hook ? hook->module->path : "an allocator that is now unloaded";
    if (hook && hook->spec.role == ROLE_FREE_HEAP)
        warnings_add(gaps,
                     "%s in %s was called, whose frees traps do not see, so " UNSEEN_FREES
                     ": use --breakpoints fast",
                     name, path);
    else
        warnings_add(gaps,
                     "%s in %s was called, which allocates or frees blocks that we cannot see: go "
                     "by the call sites that do not use it",
                     name, path);
}
