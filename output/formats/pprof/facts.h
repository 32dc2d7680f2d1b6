/* The facts of a pprof file: all of a profile that pprof's own fields have no place for, but for
 * the details of samples. To store a new member of a struct, add it to its message in facts.proto
 * and to its table in facts.c; if it is an index, check it in consistency.c. */
#pragma once

#include "output/formats/pprof/reading.h"

/* The caller frees the result with facts__profile__free_unpacked(). */
Facts__Profile *pprof_facts_pack(const struct profile *profile);

/* The reading must have its tables. Of each sample type, only the name, the unit and `in_pprof` are
 * set. */
MUST_CHECK int pprof_facts_read(struct reading *reading, const Facts__Profile *facts);
