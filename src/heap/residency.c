#include "heap/residency.h"

struct residency *residency_create(void)
{
    return residency_share(xzalloc(1, sizeof(struct residency)));
}

struct residency *residency_share(struct residency *residency)
{
    if (residency)
        residency->owners++;
    return residency;
}

void residency_release(struct residency *residency)
{
    if (!residency || --residency->owners > 0)
        return;
    VEC_FREE(&residency->occupied);
    VEC_EACH (mapping, &residency->mappings) {
        free(mapping->name);
        free((struct frame *)mapping->stack.frames);
    }
    VEC_FREE(&residency->mappings);
    free(residency);
}
