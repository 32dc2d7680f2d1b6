#include "output/comparison.h"

void comparison_destroy(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (size_t type = 0; type < SAMPLE_TYPE_COUNT; type++) {
        VEC_FREE(&comparison->types[type].grown);
        VEC_FREE(&comparison->types[type].shrunk);
        free(comparison->types[type].nodes);
    }
    warnings_release(&comparison->warnings);
    VEC_FREE(&comparison->parents);
    VEC_FREE(&comparison->leaves);
    free(comparison);
}
