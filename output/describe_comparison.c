#include "output/describe_comparison.h"

#include "output/describe.h"

const struct type_change *profile_change(const struct profile *profile, size_t type)
{
    const struct comparison *comparison = profile->comparison;
    return comparison && type < SAMPLE_TYPE_COUNT && comparison->types[type].is_known
               ? &comparison->types[type]
               : NULL;
}

const struct node_change *profile_node_changes(const struct profile *profile, size_t type)
{
    const struct type_change *change = profile_change(profile, type);
    return change && profile->comparison->leaves.count == profile->samples.count ? change->nodes
                                                                                 : NULL;
}

char *describe_total_change(const struct profile *profile, size_t type)
{
    const struct type_change *total = profile_change(profile, type);
    const struct sample_type *shown = profile_type(profile, type);
    char *share = total->before.value > 0
                      ? xformat("%+.1f%%, ", 100 * total->change.value / total->before.value)
                      : xstring("");
    char *text = xformat(
        "%s (%s%s), from %s to %s", describe_change(shown, total->change.value).text, share,
        describe_bounds(shown, total->change).text, describe_value(shown, total->before.value).text,
        describe_value(shown, total->after.value).text);
    free(share);
    return text;
}

char *describe_site_change(const struct profile *profile, size_t type,
                           const struct site_change *site)
{
    const struct sample_type *shown = profile_type(profile, type);
    bool names_program = profile->processes.count > 1;
    return xformat(
        "%s%s%s, from %s to %s%s", profile_string(profile, site->text), names_program ? " in " : "",
        names_program ? profile_string(profile, site->program) : "",
        describe_value(shown, site->before).text, describe_value(shown, site->after).text,
        change_is_proven(site->change) ? "" : " (within the errors)");
}

size_t describe_count_proven(const site_changes *sites, size_t most)
{
    size_t count = 0;
    while (count < min_u64(sites->count, most) && change_is_proven(sites->items[count].change))
        count++;
    return count;
}

size_t describe_count_blamed(const struct profile *profile, const struct profile_verdict *verdict,
                             size_t most)
{
    const struct type_change *change = profile_change(profile, verdict->type);
    if (!change || !verdict->growth.is_set || verdict->verdict == VERDICT_KEPT)
        return 0;
    size_t proven = describe_count_proven(&change->grown, most);
    if (proven || verdict->found.value <= verdict->limit)
        return proven;
    return min_u64(change->grown.count, most);
}

static void put_sites(struct buffer *out, const struct profile *profile, size_t type,
                      const site_changes *sites, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct site_change *site = &sites->items[i];
        char *text = describe_site_change(profile, type, site);
        buffer_printf(out, "%12s  %s\n",
                      describe_change(profile_type(profile, type), site->change.value).text, text);
        free(text);
    }
}

void describe_blamed_sites(struct buffer *out, const struct profile *profile,
                           const struct profile_verdict *verdict, size_t most)
{
    size_t count = describe_count_blamed(profile, verdict, most);
    if (count)
        put_sites(out, profile, verdict->type, &profile_change(profile, verdict->type)->grown,
                  count);
}

char *describe_change_heading(const struct profile *profile, size_t type)
{
    const char *name = profile_type(profile, type)->name,
               *path = profile_string(profile, profile->comparison->path);
    if (!profile_change(profile, type))
        return xformat("The baseline %s has no %s to compare with.", path, name);
    char *total = describe_total_change(profile, type);
    char *text = xformat("Change of %s since %s%s: %s.", name, path,
                         profile->suppressions.count ? ", less what is suppressed" : "", total);
    free(total);
    return text;
}

void describe_change_remarks(struct buffer *out, const struct profile *profile, size_t type)
{
    const struct type_change *change = profile_change(profile, type);
    if (change && !describe_count_proven(&change->grown, 1) &&
        !describe_count_proven(&change->shrunk, 1))
        buffer_printf(out, "No site changed%s.\n",
                      amount_is_sampled(change->change) ? " by more than the errors of both runs"
                                                        : "");
    VEC_EACH (warning, &profile->comparison->warnings)
        buffer_printf(out, "Note: %s.\n", *warning);
}

void describe_comparison(struct buffer *out, const struct profile *profile, size_t most)
{
    if (!profile->comparison)
        return;
    size_t type = profile->default_type;
    char *heading = describe_change_heading(profile, type);
    buffer_printf(out, "%s\n", heading);
    free(heading);
    const struct type_change *change = profile_change(profile, type);
    if (change) {
        put_sites(out, profile, type, &change->grown, describe_count_proven(&change->grown, most));
        put_sites(out, profile, type, &change->shrunk,
                  describe_count_proven(&change->shrunk, most));
    }
    describe_change_remarks(out, profile, type);
}
