#include "heap/pages.h"

static void release(struct page *page)
{
    if (page && --page->owners == 0)
        free(page);
}

/* Replaces a page, which may be NULL, by a private one with the same items. */
static void renew(const struct pages *pages, struct page **page, size_t capacity)
{
    struct page *copy = xzalloc(1, sizeof *copy + capacity * pages->item_size);
    copy->owners = 1;
    copy->capacity = capacity;
    if (*page)
        memcpy(copy->items, (*page)->items, (*page)->capacity * pages->item_size);
    release(*page);
    *page = copy;
}

struct pages pages_share(const struct pages *pages)
{
    struct pages copy = {pages->item_size, .count = pages->count};
    VEC_EACH (page, &pages->list) {
        (*page)->owners++;
        VEC_PUSH(&copy.list, *page);
    }
    return copy;
}

void pages_clear(struct pages *pages)
{
    VEC_EACH (page, &pages->list)
        release(*page);
    VEC_FREE(&pages->list);
    pages->count = 0;
}

size_t pages_append(struct pages *pages)
{
    size_t index = pages->count++, place = index % ITEMS_PER_PAGE;
    if (place == 0)
        renew(pages, VEC_PUSH(&pages->list, NULL), index ? ITEMS_PER_PAGE : 1);
    struct page **last = &pages->list.items[pages->list.count - 1];
    if (place == (*last)->capacity)
        renew(pages, last, 2 * place);
    return index;
}

void pages_unshare(struct pages *pages, size_t index)
{
    struct page **page = &pages->list.items[index / ITEMS_PER_PAGE];
    renew(pages, page, (*page)->capacity);
}
