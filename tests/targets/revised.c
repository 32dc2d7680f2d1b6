/* A program as it changes from one commit to the next. It keeps 10,000,000 bytes in 100,000
 * blocks. Each argument is a change:
 *
 *     titles   load() keeps 1,000,000 bytes more, on its line that had the least
 *     caller   a new caller of make_node() keeps 1,000,000 bytes
 *     fewer    load_cache() keeps 1,000,000 bytes less
 *     few      everything is kept in 200 blocks
 *     hold     it says "ready", and waits for its input to end */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_attribute(noipa)
#define SITE __attribute__((noipa))
#else
#define SITE __attribute__((noinline))
#endif

static void *volatile kept, *volatile cache;
static size_t scale = 1;

static inline __attribute__((always_inline)) void keep(void *volatile *list, void **block)
{
    *block = *list;
    *list = block;
}

SITE static void load(size_t titles)
{
    for (size_t i = 0; i < 50000 / scale; i++)
        keep(&kept, malloc(100 * scale)); /* line of rows */
    for (size_t i = 0; i < titles / scale; i++)
        keep(&kept, malloc(100 * scale)); /* line of titles */
}

SITE static void load_cache(size_t count)
{
    for (size_t i = 0; i < count / scale; i++)
        keep(&cache, malloc(100 * scale));
}

SITE static void make_node(void)
{
    keep(&kept, malloc(100 * scale)); /* line of nodes */
}

SITE static void parse(void)
{
    for (size_t i = 0; i < 25000 / scale; i++)
        make_node();
}

SITE static void annotate(void)
{
    for (size_t i = 0; i < 10000 / scale; i++)
        make_node(); /* line of annotations */
}

static bool has(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

int main(int argc, char **argv)
{
    (void)argc;
    scale = has(argv, "few") ? 500 : 1;
    load(has(argv, "titles") ? 15000 : 5000);
    load_cache(has(argv, "fewer") ? 10000 : 20000);
    parse();
    if (has(argv, "caller"))
        annotate();
    if (has(argv, "hold")) {
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF) {
        }
    }
    return 0;
}
