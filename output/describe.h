/* A profile's frames and figures in words, the same for every report. */
#pragma once

#include "base/units.h"
#include "output/profile.h"

/* Runs with `place` at each function of a stack, from its call site outward. */
#define SAMPLE_EACH_PLACE(place, profile, sample)                                                  \
    for (struct profile_place place = (sample)->site; (place).frame < (sample)->depth;             \
         (place) = describe_next(profile, sample, place))

struct profile_place describe_next(const struct profile *profile,
                                   const struct profile_sample *sample, struct profile_place place);

/* The caller frees these: "function", and "function (file:line)" or as much as is known. */
char *describe_name(const struct profile *profile, const struct profile_sample *sample,
                    struct profile_place place);
char *describe_place(const struct profile *profile, const struct profile_sample *sample,
                     struct profile_place place);

/* "1.5 MiB", or "12" for a count. */
struct units_text describe_value(const struct profile *profile, size_t type, double value);

/* "exact", "lossy" or "+/- 2 KiB". */
struct units_text describe_margin(const struct profile *profile, size_t type, double margin);

/* The same for the peak. That of several processes is never exact, as each is read in its turn. */
struct units_text describe_peak_margin(const struct profile *profile);

/* The caller frees these sentences. */
char *describe_crash(const struct profile *profile, const struct profile_process *process);
char *describe_verdict(const struct profile *profile, const struct profile_verdict *verdict);

/* Up to `most` samples with the highest values of the default type. Returns how many there are. */
size_t describe_largest(const struct profile *profile, const struct profile_sample **largest,
                        size_t most);
