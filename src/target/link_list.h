/* A copy of the dynamic loader's list of link maps, which tells where it has changed the mappings.
 *
 * The loader calls _dl_debug_state before and after each change, and the list is still during that
 * call: a report. The list gives only addresses; what is there comes from the kernel. */
#pragma once

#include "base/range_list.h"
#include "target/address_space.h"

/* All zeros is a copy for an address space whose modules are current. */
struct link_list {
    uint64_t debug; /* the address of the loader's r_debug, or 0 */
    uint64_t count; /* the address of glibc's count of the objects, or 0 */
    int state;      /* r_state at the last report */
    VEC(struct link_list_object) objects;
};

/* The addresses of each object that has come or gone. They are not sorted. */
struct link_list_changes {
    range_list loaded, unloaded;
};

/* Call this at every report. Returns false if the list does not explain the report, as for dlmopen
 * or a program with no DT_DEBUG; the caller must then scan all mappings. The caller frees the
 * changes in either case. */
MUST_CHECK bool link_list_follow(struct link_list *list, const struct address_space *space,
                                 struct link_list_changes *changes);

/* Whether the last report began a load or an unload. */
bool link_list_is_changing(const struct link_list *list);

/* Leaves it all zeros. Call it, and scan all mappings, if a report has been missed. */
void link_list_release(struct link_list *list);
