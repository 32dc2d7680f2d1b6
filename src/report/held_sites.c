#include "report/held_sites.h"

#include "output/describe.h"
#include "output/site_names.h"

/* Older blocks are credited to a site only on this much evidence. */
#define LEAST_SAMPLES 5
#define LEAST_PERCENT 90

/* Weighted votes of several subjects, each among its own choices. Both are indexes. */
struct ballot {
    struct map votes; /* of uint64_t, by subject and choice */
    struct tally {
        uint64_t all, most;
        uint32_t winner;
    } * tallies; /* by subject */
};

static struct ballot ballot_create(size_t subjects)
{
    return (struct ballot){MAP_OF(uint64_t), xzalloc(subjects, sizeof(struct tally))};
}

static void ballot_release(struct ballot *ballot)
{
    map_clear(&ballot->votes);
    free(ballot->tallies);
}

static void ballot_cast(struct ballot *ballot, uint32_t subject, uint32_t choice, uint64_t weight)
{
    uint64_t *votes = map_insert(&ballot->votes, ((uint64_t)subject + 1) << 32 | choice);
    struct tally *tally = &ballot->tallies[subject];
    *votes += weight;
    tally->all += weight;
    if (*votes > tally->most)
        *tally = (struct tally){tally->all, *votes, choice};
}

#define NO_SITE UINT32_MAX

enum site_detail {
    WITH_CALLERS,
    CALL_ALONE,
    SITE_DETAILS
};

/* Indexes, or NO_SITE for a row that has no sample. */
struct sites_of_row {
    uint32_t by_detail[SITE_DETAILS];
};

/* The sites of one process's sampled live blocks. */
struct live_sites {
    struct map by_row;       /* of struct sites_of_row */
    struct intern locations; /* numbered as `all` is */
    VEC(struct held_site) all;
};

static uint32_t site_of(const struct live_sites *sites, const struct sample_finding *finding,
                        enum site_detail detail)
{
    const struct sites_of_row *found = finding->row ? map_find(&sites->by_row, finding->row) : NULL;
    return found ? found->by_detail[detail] : NO_SITE;
}

/* Frees the text. */
static string_id take_string(struct profile *profile, char *text)
{
    string_id id = profile_add_string(profile, text);
    free(text);
    return id;
}

static uint32_t add_site(struct profile *profile, struct live_sites *sites,
                         const struct profile_sample *sample, string_id location)
{
    const struct profile_stack *stack = &sample->stack;
    size_t site = intern_add(&sites->locations, &location, sizeof location);
    if (site == sites->all.count)
        VEC_PUSH(&sites->all, {take_string(profile, describe_function(profile, stack, stack->site)),
                               location, .process = sample->process});
    return (uint32_t)site;
}

/* The process's samples are those from `first` up to `end`. */
static struct live_sites find_sites(struct profile *profile, const struct heap_findings *findings,
                                    const struct profile_sample *first,
                                    const struct profile_sample *end)
{
    struct live_sites sites = {.by_row = MAP_OF(struct sites_of_row)};
    VEC_EACH (finding, &findings->samples) {
        if (finding->row)
            *(struct sites_of_row *)map_insert(&sites.by_row, finding->row) =
                (struct sites_of_row){{NO_SITE, NO_SITE}};
    }
    for (const struct profile_sample *sample = first; sample < end; sample++) {
        const struct profile_stack *stack = &sample->stack;
        struct sites_of_row *row = sample->row ? map_find(&sites.by_row, sample->row) : NULL;
        if (!row || profile_location(profile, stack->locations[stack->site.frame])->is_synthetic)
            continue;
        string_id with_callers = profile_add_string(
            profile, site_name_of(profile, (size_t)(sample - profile->samples.items)));
        string_id call = take_string(profile, describe_call(profile, stack, stack->site));
        row->by_detail[WITH_CALLERS] = add_site(profile, &sites, sample, with_callers);
        row->by_detail[CALL_ALONE] = add_site(profile, &sites, sample, call);
    }
    return sites;
}

/* A site gets no holder if more of its bytes have leaked than any one root holds. */
static void find_holders(struct profile *profile, const struct heap_findings *findings,
                         struct live_sites *sites)
{
    struct ballot ballot = ballot_create(sites->all.count);
    VEC_EACH (finding, &findings->samples) {
        uint32_t site = site_of(sites, finding, WITH_CALLERS);
        if (site != NO_SITE)
            ballot_cast(&ballot, site, finding->holder, max_u64(finding->stands_for.bytes, 1));
    }
    VEC_EACH (site, &sites->all) {
        struct tally tally = ballot.tallies[site - sites->all.items];
        if (!tally.all || tally.winner >= findings->holders.count)
            continue;
        site->holder = profile_add_string(profile, findings->holders.items[tally.winner].name);
        site->held_bytes = tally.most;
    }
    ballot_release(&ballot);
}

static bool is_clear(struct tally tally)
{
    return 100 * tally.most >= LEAST_PERCENT * tally.all;
}

/* Gives each signature that has no site yet the one on which its samples agree. They must agree by
 * weight too: the rate changes during a run, so one phase may have most of the samples. */
static void match_signatures(const struct heap_findings *findings, const struct live_sites *sites,
                             enum site_detail detail, uint32_t *matches)
{
    size_t count = findings->signatures.count;
    struct ballot by_number = ballot_create(count), by_weight = ballot_create(count);
    VEC_EACH (finding, &findings->samples) {
        if (finding->signature >= count)
            continue;
        uint32_t site = site_of(sites, finding, detail);
        ballot_cast(&by_number, finding->signature, site, finding->samples);
        ballot_cast(&by_weight, finding->signature, site, finding->stands_for.blocks);
    }
    for (size_t i = 0; i < count; i++) {
        struct tally number = by_number.tallies[i], weight = by_weight.tallies[i];
        if (matches[i] == NO_SITE && number.all >= LEAST_SAMPLES && is_clear(number) &&
            is_clear(weight) && number.winner == weight.winner)
            matches[i] = number.winner;
    }
    ballot_release(&by_number);
    ballot_release(&by_weight);
}

static void infer_older_blocks(const struct heap_findings *findings, struct live_sites *sites)
{
    size_t count = findings->signatures.count;
    uint32_t *matches = xzalloc(count, sizeof *matches);
    for (size_t i = 0; i < count; i++)
        matches[i] = NO_SITE;
    for (enum site_detail detail = WITH_CALLERS; detail < SITE_DETAILS; detail++)
        match_signatures(findings, sites, detail, matches);

    struct block_count *newer = xzalloc(count, sizeof *newer);
    VEC_EACH (finding, &findings->samples) {
        /* A signature's count has no leaked blocks. */
        if (finding->signature < count && finding->holder != NO_HOLDER)
            block_count_add(&newer[finding->signature], finding->stands_for);
    }
    for (size_t i = 0; i < count; i++) {
        struct block_count all = findings->signatures.items[i],
                           older = {minus_u64(all.blocks, newer[i].blocks),
                                    minus_u64(all.bytes, newer[i].bytes)};
        if (matches[i] < sites->all.count && older.blocks && older.bytes)
            block_count_add(&sites->all.items[matches[i]].inferred, older);
    }
    free(newer);
    free(matches);
}

static void add_process(struct profile *profile, const struct profile_sample *first,
                        const struct profile_sample *end)
{
    const struct heap_findings *findings = profile->processes.items[first->process].info.findings;
    if (!findings || !findings->samples.count)
        return;
    struct live_sites sites = find_sites(profile, findings, first, end);
    find_holders(profile, findings, &sites);
    /* A launch has no older blocks: what its samples leave over is their error. */
    if (!profile->run.launched)
        infer_older_blocks(findings, &sites);
    VEC_EACH (site, &sites.all) {
        if (site->holder || site->inferred.blocks)
            VEC_PUSH(&profile->held_sites, *site);
    }
    map_clear(&sites.by_row);
    intern_clear(&sites.locations);
    VEC_FREE(&sites.all);
}

static int by_bytes(const void *left, const void *right)
{
    const struct held_site *a = left, *b = right;
    int order = compare_u64(b->held_bytes + b->inferred.bytes, a->held_bytes + a->inferred.bytes);
    return order ? order : compare_u64(a->location, b->location);
}

void held_sites_sort(struct profile *profile)
{
    if (profile->held_sites.count)
        qsort(profile->held_sites.items, profile->held_sites.count, sizeof(struct held_site),
              by_bytes);
}

void held_sites_find(struct profile *profile)
{
    const struct profile_sample *samples = profile->samples.items;
    for (size_t first = 0, end = 0; first < profile->samples.count; first = end) {
        while (end < profile->samples.count && samples[end].process == samples[first].process)
            end++;
        add_process(profile, samples + first, samples + end);
    }
    held_sites_sort(profile);
}
