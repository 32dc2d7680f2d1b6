#include "output/leakers.h"

static int by_bytes(const void *left, const void *right, void *type)
{
    const struct profile_process *a = *(const struct profile_process *const *)left,
                                 *b = *(const struct profile_process *const *)right;
    double more =
        profile_judged(a, *(size_t *)type).value - profile_judged(b, *(size_t *)type).value;
    return more != 0 ? (more < 0) - (more > 0) : a->info.pid - b->info.pid;
}

struct leakers leakers_find(const struct profile *profile)
{
    size_t type = profile_find_type(profile, LEAKED_SPACE);
    struct leakers leakers = {0};
    VEC_EACH (process, &profile->processes) {
        struct amount leaked = profile_unsuppressed(process, type);
        leakers.bytes += leaked.value;
        if (leaked.value > 0)
            VEC_PUSH(&leakers.proven, process);
        else if (leaked.is_incomplete)
            VEC_PUSH(&leakers.undecided, process);
    }
    if (leakers.proven.count)
        qsort_r((void *)leakers.proven.items, leakers.proven.count,
                sizeof(const struct profile_process *), by_bytes, &type);
    return leakers;
}

size_t leakers_count(const process_list *list, size_t skipped)
{
    size_t count = 0;
    for (size_t i = skipped; i < list->count; i++)
        count += profile_process_weight(list->items[i]);
    return count;
}

void leakers_release(struct leakers *leakers)
{
    VEC_FREE(&leakers->proven);
    VEC_FREE(&leakers->undecided);
}
