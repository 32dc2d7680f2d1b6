/* Holds lists and trees whose nodes start with a name, among many strings of the same sizes. Its
 * pointers lie where the padding of a string would. It leaks nothing. */
#include <stdio.h>
#include <stdlib.h>

#include "target.h"

#define NODES 2000

struct item {
    char name[16];
    struct item *next;
};

struct link {
    char name[8];
    struct link *previous, *next;
};

struct branch {
    char name[24];
    struct branch *parent, *child;
};

char *strings[8 * NODES];
struct item *items;
struct link *links;
struct branch *branches;

static void set_name(char *name, size_t capacity, int number)
{
    memset(name, 'a' + number % 26, capacity);
    name[number % capacity] = '\0';
}

int main(void)
{
    for (int i = 0; i < 8 * NODES; i++) {
        char text[39];
        set_name(text, sizeof text, i);
        strings[i] = strdup(text);
    }
    for (int i = 0; i < NODES; i++) {
        struct item *item = malloc(sizeof *item);
        struct link *link = calloc(1, sizeof *link);
        struct branch *branch = calloc(1, sizeof *branch);
        set_name(item->name, sizeof item->name, i);
        set_name(link->name, sizeof link->name, i);
        set_name(branch->name, sizeof branch->name, i);
        item->next = items;
        link->next = links;
        branch->child = branches;
        if (i) {
            links->previous = link;
            branches->parent = branch;
        }
        items = item;
        links = link;
        branches = branch;
    }
    say("ready");
    while (wait_for_line())
        say("done");
    return 0;
}
