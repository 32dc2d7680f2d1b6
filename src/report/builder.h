/* Builds a profile from a recording: names the frames, rounds the values, adds up the totals and
 * their bounds, finds the call sites and judges the budgets. */
#pragma once

#include "output/profile.h"
#include "report/budgets.h"
#include "report/comparison/reference.h"
#include "report/recording.h"
#include "report/suppressions.h"
#include "report/wrappers.h"
#include "symbols/namer.h"

/* The user's choices that shape a profile. */
struct profile_settings {
    enum sample_type_id default_type;
    bool peak_in_pprof;
    const struct suppressions *suppressions; /* or NULL */
    const struct wrappers *wrappers;         /* or NULL */
    const struct budgets *budgets;           /* or NULL */
    const struct reference *baseline;        /* or NULL */
};

/* `process` is ALL_PROCESSES, or the index of the only one to include. */
struct profile *builder_build(const struct profile_settings *settings, struct namer *namer,
                              const struct recording *recording, int process);

/* Only as much of the profile of all processes as their merging needs: the named samples, marked if
 * they are suppressed, the totals and the warnings. */
struct profile *builder_build_figures(const struct profile_settings *settings, struct namer *namer,
                                      const struct recording *recording);

/* The samples hold the change since `base`, an earlier recording of the same session, and stacks
 * that have not changed are left out. All else, the totals too, is that of `recording`. */
struct profile *builder_build_difference(const struct profile_settings *settings,
                                         struct namer *namer, const struct recording *recording,
                                         const struct recording *base);
