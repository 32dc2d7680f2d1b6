/* Copies the locations of other profiles into one, with their mappings and functions. Equal ones
 * are added once. */
#pragma once

#include "output/profile.h"

/* Its maker sets the first two members, and leaves the rest zero. Nothing else may add locations to
 * the profile while the table is in use. */
struct location_table {
    struct profile *profile;
    /* Code is told by its file and offset, or outside any file by its name. It is then shown where
     * it was first seen. */
    bool ignores_load_addresses;
    struct intern mappings, locations;
};

void location_table_release(struct location_table *table);

/* One profile that is copied from. */
struct location_source {
    struct location_table *table;
    const struct profile *profile;
    uint32_t *mappings, *locations; /* the table's ids by the source's; 0 until they are copied */
};

struct location_source location_source_open(struct location_table *table,
                                            const struct profile *profile);
void location_source_close(struct location_source *source);

/* Each takes an id of the source, and gives that of the table's profile. */
string_id location_source_string(const struct location_source *source, string_id id);
uint32_t location_source_mapping(struct location_source *source, uint32_t id);
uint32_t location_source_location(struct location_source *source, uint32_t id);
