#include "output/memory_account.h"

struct account_figures account_figures(const struct memory_account *account)
{
    struct account_figures figures = {{
        {"rss", account->rss},
        {"malloc_in_use", account->malloc_in_use},
        {"malloc_free", account->malloc_free},
        {"thread_stacks", account->thread_stacks},
        {"other_anonymous", account->other_anonymous},
        {"files", account->files},
        {"shared", account->shared},
        {"malloc_allocated", account->malloc_allocated},
        {"swap", account->swap},
        {"huge_pages", account->huge_pages},
        {"trimmable", account->trimmable},
        {"blocks", account->blocks},
        {"arenas", account->arenas},
    }};
    for (size_t i = 0; !account->was_made && i < COUNT_OF(figures.all); i++)
        figures.all[i].value = UNKNOWN_FIGURE;
    return figures;
}

const char *account_allocator_name(const struct memory_account *account)
{
    static const char *const NAMES[] = {[HEAP_GLIBC] = "glibc", [HEAP_JEMALLOC] = "jemalloc"};
    return NAMES[account->allocator];
}
