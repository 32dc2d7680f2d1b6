/* The reporter turns recordings into profiles, and writes those to the outputs. It caches what it
 * has read of the modules, which must outlive it. Any thread may use it, but not the
 * tracing thread while a process is traced: it may wait for another user.
 *
 * It reads only as much DWARF as the memory that is left allows: see headroom.h. */
#pragma once

#include "output/files/destination.h"
#include "report/builder.h"

/* Why a profile is being written, the most urgent first. */
enum trigger {
    TRIGGER_ALARM,   /* memory is running out */
    TRIGGER_REQUEST, /* the user sent SIGUSR1 */
    TRIGGER_INTERVAL,
    TRIGGER_END,
    TRIGGER_COUNT,
};

struct reporter;

/* With `per_process`, each process gets files of its own. */
struct reporter *reporter_create(struct profile_settings settings,
                                 struct destination *const *destinations, size_t count,
                                 bool per_process);
void reporter_destroy(struct reporter *reporter);

/* As builder_build() of all the processes, or with `base` as builder_build_difference(). Fails if
 * too little memory is left. */
MUST_CHECK int reporter_build(struct reporter *reporter, const struct recording *recording,
                              const struct recording *base, struct profile **profile,
                              struct failure *why);

/* As builder_build_figures(). NULL if too little memory is left for it, or for names that a
 * suppression might match. */
struct profile *reporter_build_figures(struct reporter *reporter,
                                       const struct recording *recording);

/* With `per_process`, writes the last files of the recording's processes that have a merged group.
 * The last profile of the run tells of those files, and fails if one of them did. */
void reporter_write_merged_processes(struct reporter *reporter, const struct recording *recording);

/* As addresses_name(). */
struct profile *reporter_name_addresses(struct reporter *reporter,
                                        const struct recording *recording,
                                        const uint64_t *addresses, size_t count);

/* Builds the profile and writes it to the destinations; with TRIGGER_END it also prints the
 * summary, or of an inspection the text report. Before the end, only files that can be replaced are
 * written, and only if there is memory for that. At the end, a profile that cannot be written is
 * saved elsewhere if possible; that is still a failure, which says where.
 *
 * Returns how many figures are over their budgets, or -errno. */
MUST_CHECK int reporter_publish(struct reporter *reporter, const struct recording *recording,
                                enum trigger trigger, struct failure *why);

/* Writes a profile that came from a file to the destinations, and prints its text report. Its
 * processes may be long gone, so nothing is read of them. */
MUST_CHECK int reporter_publish_saved(struct reporter *reporter, const struct profile *profile,
                                      struct failure *why);

/* Call this when a profile and its recording have been destroyed, and the run goes on. If memory is
 * short, it returns theirs to the system. */
void reporter_give_back_memory(struct reporter *reporter);
