#include "report/convert.h"

#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/units.h"
#include "report/findings.h"
#include "report/locations.h"

static struct profile_type make_type(struct profile *profile, const char *name, const char *unit)
{
    return (struct profile_type){profile_add_string(profile, name),
                                 profile_add_string(profile, unit)};
}

/* Go's types in Go's order, so that the files merge and diff with its own. */
static void add_types(struct profile *profile, const struct run *run)
{
    profile->types[ALLOC_OBJECTS] = make_type(profile, "alloc_objects", "count");
    profile->types[ALLOC_SPACE] = make_type(profile, "alloc_space", "bytes");
    profile->types[INUSE_OBJECTS] = make_type(profile, "inuse_objects", "count");
    profile->types[INUSE_SPACE] = make_type(profile, "inuse_space", "bytes");
    profile->type_count = run->without_frees ? INUSE_OBJECTS : MEASURE_COUNT;
    profile->default_type = profile->type_count - (run->without_sizes ? 2 : 1);
    profile->period_type = make_type(profile, "space", "bytes");
}

static void add_finding(struct profile *profile, const char *title, char *finding)
{
    if (finding)
        profile_add_comment(profile, "%s: %s", title, finding);
    free(finding);
}

static void add_comments(struct profile *profile, const struct snapshot *snapshot,
                         const struct run *run)
{
    profile_add_comment(profile, "profiler: cmemprof-attach " CMEMPROF_VERSION ", %s breakpoints",
                        run->breakpoints);
    profile_add_comment(profile, "process: %d (%s)", run->pid, run->name);
    profile_add_comment(profile, "command: %s", run->command);
    if (run->rate == RATE_AUTO)
        profile_add_comment(profile, "rate: auto, %" PRIu64 " to %" PRIu64, run->rates.lowest,
                            run->rates.highest);
    else
        profile_add_comment(profile, "rate: %" PRIu64, run->rate);
    if (snapshot->thinned_to)
        profile_add_comment(profile, "thinned to: %" PRIu64, snapshot->thinned_to);
    if (run->older_than)
        profile_add_comment(profile, "older than: %s", units_duration(run->older_than).text);
    profile_add_comment(profile, "samples: %" PRIu64 " taken, %" PRIu64 " live", snapshot->samples,
                        snapshot->live_samples);
    profile_add_comment(profile, "duration: %s", units_duration(run->duration).text);
    profile_add_comment(profile, "ending: %s", run->ending);
    add_finding(profile, "memory", findings_memory(snapshot, run));
    add_finding(profile, "growth", findings_other_growth(snapshot, run));
    add_finding(profile, "blind spot", findings_blind_spot(snapshot, run));
    VEC_EACH (note, &run->notes)
        profile_add_comment(profile, "warning: %s", *note);
}

/* Rounding to the nearest would be biased: a thousand stacks of 1.4 blocks each would show 1,000.
 * So a value goes up with the probability of its fraction. */
static int64_t round_fairly(double value, uint64_t random)
{
    if (value >= 0x1p63)
        return INT64_MAX;
    double whole = floor(value), threshold = (double)(random >> 11) * 0x1p-53;
    return (int64_t)whole + (value - whole > threshold);
}

static void add_sample(struct locations *locations, const struct snapshot_row *row, uint64_t random)
{
    struct profile_sample sample = {
        .locations = xzalloc(row->depth + 1, sizeof *sample.locations),
        .block_size = (int64_t)min_u64(row->size_class, INT64_MAX),
    };
    for (; sample.depth < row->depth; sample.depth++)
        sample.locations[sample.depth] = locations_of_frame(locations, row->frames[sample.depth]);
    if (row->truncated)
        sample.locations[sample.depth++] = locations_of_truncation(locations);
    else if (row->depth == 0)
        sample.locations[sample.depth++] = locations_of_loss(locations);
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
        sample.values[measure] = round_fairly(row->measures[measure].value, random);
    VEC_PUSH(&locations->profile->samples, sample);
}

struct profile *convert_snapshot(const struct snapshot *snapshot, const struct run *run,
                                 struct namer *namer)
{
    struct profile *profile = profile_create();
    profile->period = max_u64(run->rates.highest, 1);
    profile->time = run->started;
    add_types(profile, run);
    add_comments(profile, snapshot, run);

    /* A row gets the same random number in every profile of a run, so its allocated figures never
     * fall, and one that has not changed cancels out in a difference. */
    uint64_t state = run->started;
    struct locations locations = locations_start(profile, namer, run->executable);
    VEC_EACH (row, &snapshot->rows)
        add_sample(&locations, row, random_next(&state));
    locations_release(&locations);
    wrappers_apply(run->wrappers, profile);
    return profile;
}
