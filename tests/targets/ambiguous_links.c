/* "ambiguous_links MEMBER PLACE FREED STRIDE" makes a free list whose links lead to chunks of the
 * right size both with and without safe-linking. That XORs a link with its own page number, which
 * in a heap at a low address changes only the low bits. So run it without PIE and ASLR.
 *
 * It fills the heap with a linked list, whose nodes point to the offset MEMBER of each other. At a
 * line of input it frees FREED of them, STRIDE apart. The last is at PLACE in its page. */
#include <stdint.h>
#include <stdlib.h>

#include "target.h"

enum {
    LINK_PAGE = 4096, /* Safe-linking shifts by 12 bits, whatever the size of a page. */
    CHUNK = 32,
    NODES = 20000
};

static char *nodes[NODES];

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    long member = strtol(argv[1], NULL, 10), place = strtol(argv[2], NULL, 10);
    long freed = strtol(argv[3], NULL, 10), stride = strtol(argv[4], NULL, 10);
    char line[8];

    for (size_t i = 0; i < NODES; i++) {
        nodes[i] = calloc(1, CHUNK - sizeof(size_t));
        CHECK(nodes[i]);
        *(char **)nodes[i] = i ? nodes[i - 1] + member : NULL;
    }
    char **first = &nodes[NODES / 2];
    while ((uintptr_t)*first / LINK_PAGE % CHUNK || (uintptr_t)*first % LINK_PAGE >= CHUNK)
        first++;
    CHECK((uintptr_t)*first / LINK_PAGE < LINK_PAGE);
    say("ready");
    CHECK(read_line(line, sizeof line));
    while (freed--)
        free(first[place + freed * stride]);
    say("done");
    return read_line(line, sizeof line);
}
