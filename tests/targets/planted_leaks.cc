/* Leaks containers and single blocks among others that it keeps, in a heap that is full of stale
 * pointers. Its argument is the number of elements in each container. */
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "target.h"

// NOLINTBEGIN(misc-non-private-member-*, cert-err58-cpp, *NewDeleteLeaks): it leaks on purpose

struct Catalog {
    virtual ~Catalog() = default;
    std::map<long, std::string> entries;
};

struct Queue {
    virtual ~Queue() = default;
    std::list<long> items;
};

struct Index {
    virtual ~Index() = default;
    std::unordered_map<long, std::vector<int>> rows;
};

struct Link {
    virtual ~Link() = default;
    Link *next = nullptr;
};

struct Orphan {
    virtual ~Orphan() = default;
    char payload[100] = {};
};

static long elements;
/* They are never destroyed, so they hold their blocks at the exit too. */
static auto &kept_names = *new std::vector<char *>;
static auto &kept_catalogs = *new std::vector<Catalog *>;

NOINLINE static Catalog *make_catalog()
{
    auto *catalog = new Catalog;
    for (long key = 0; key < elements; key++)
        catalog->entries[key * 7919 % elements] = std::string(20 + key % 40, 'c');
    return catalog;
}

NOINLINE static void leak_queue()
{
    auto *queue = new Queue;
    for (long item = 0; item < elements; item++)
        queue->items.push_back(item);
    keep(queue);
}

NOINLINE static void leak_index()
{
    auto *index = new Index;
    for (long key = 0; key < elements; key++)
        index->rows[key].resize(1 + key % 5);
    keep(index);
}

NOINLINE static void leak_ring()
{
    auto *first = new Link, *last = first;
    for (long count = 1; count < elements; count++)
        last = last->next = new Link;
    last->next = first;
    keep(first);
}

NOINLINE static void leak_orphans()
{
    for (long count = 0; count < elements; count++)
        keep(new Orphan);
}

/* Every other name lives on, in a chunk that held pointers before. */
NOINLINE static void churn()
{
    std::vector<void *> scratch(elements);
    for (long i = 0; i < elements; i++)
        scratch[i] = malloc(24 + 40 * (i % 16));
    for (long i = 0; i < elements; i++) {
        free(scratch[i]);
        scratch[i] = nullptr;
    }
    for (long i = 0; i < elements / 2; i++) {
        char name[32];
        snprintf(name, sizeof name, "n%ld", i * i);
        kept_names.push_back(strdup(name));
    }
}

NOINLINE static void plant()
{
    churn();
    keep(make_catalog());
    churn();
    leak_queue();
    kept_catalogs.push_back(make_catalog());
    leak_index();
    churn();
    leak_ring();
    leak_orphans();
    churn();
}

int main(int, char **arguments)
{
    elements = strtol(arguments[1], nullptr, 10);
    plant();
    say("ready");
    while (wait_for_line())
        say("done");
}

// NOLINTEND(misc-non-private-member-*, cert-err58-cpp, *NewDeleteLeaks)
