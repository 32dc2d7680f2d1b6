#include "inspect/walker.h"

uint64_t heap_walk_count_resident(struct heap_walk *walk, struct range range)
{
    const range_list *resident = &walk->subject->reader->pages.resident;
    const struct range *run = range_list_from(resident, range.end - 1);
    walk->resident = run ? *run : (struct range){0};
    return range_list_overlap(resident, range);
}
