/* aged live|freed|fragmented: fills 32 MiB with a list before it says "ready". Then it keeps all
 * the nodes, or only the last, or one in every four. Each round adds 100 nodes. */
#include <stdlib.h>

#include "target.h"

enum {
    NODES = 32 << 10,
};

struct node {
    struct node *next;
    char payload[1008];
};

struct node *g_nodes;

static NOINLINE void add_nodes(int count)
{
    while (count--) {
        struct node *node = keep(malloc(sizeof *node));

        CHECK(node);
        memset(node->payload, 0xff, sizeof node->payload);
        node->next = g_nodes;
        g_nodes = node;
    }
}

static void keep_one_in(int count)
{
    for (struct node *kept = g_nodes; kept; kept = kept->next) {
        for (int i = 1; i < count && kept->next; i++) {
            struct node *dropped = kept->next;

            kept->next = dropped->next;
            free(dropped);
        }
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    add_nodes(NODES);
    if (strcmp(argv[1], "live") != 0)
        keep_one_in(strcmp(argv[1], "freed") == 0 ? NODES : 4);
    for (say("ready"); wait_for_line(); say("done"))
        add_nodes(100);
    return 0;
}
