#include "report/saved/call_sites.h"

#include <ctype.h>

#include "base/log.h"
#include "report/held_sites.h"

#define MOST_SAVED_PATTERNS 64
#define LONGEST_SAVED_PATTERN 1024
#define MOST_OPERATORS 12

/* A pattern from a file is untrusted, and glibc takes exponential time or memory for nested
 * repetitions, chains of anchors and back references. */
static bool is_cheap(const char *pattern)
{
    size_t operators = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '{' ||
            (*at == '\\' && (!ispunct((unsigned char)at[1]) || strchr("<>`'", at[1]))))
            return false;
        if (*at == '\\')
            at++;
        else
            operators += strchr("*+?^$", *at) != NULL;
    }
    return operators <= MOST_OPERATORS && strlen(pattern) <= LONGEST_SAVED_PATTERN;
}

static struct wrappers saved_wrappers(const struct profile *profile)
{
    struct wrappers wrappers = {0};
    struct failure why;
    VEC_EACH (id, &profile->skip_patterns) {
        const char *pattern = profile_string(profile, *id);
        if (id - profile->skip_patterns.items < MOST_SAVED_PATTERNS && is_cheap(pattern) &&
            wrappers_add(&wrappers, pattern, &why) == 0)
            continue;
        log_warning("the saved --skip '%.200s' and any after it are too complex to take from a "
                    "file; give all of them again to apply them",
                    pattern);
        break;
    }
    return wrappers;
}

/* A trend describes the samples that shared a site during the run. If they no longer do, it keeps
 * its old name. */
static void rename_trends(struct profile *profile, const struct site_names *before)
{
    const struct site_names *after = site_names_of(profile);
    uint32_t *first = xzalloc(before->texts.entries.count, sizeof *first); /* a new name, plus 1 */
    bool *is_split = xzalloc(before->texts.entries.count, sizeof *is_split);
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t old = before->by_sample[i];
        if (profile->samples.items[i].is_mapping)
            continue;
        first[old] = first[old] ? first[old] : after->by_sample[i] + 1;
        is_split[old] |= first[old] != after->by_sample[i] + 1;
    }
    VEC_EACH (trend, &profile->trends) {
        if (!is_split[before->by_sample[trend->sample]])
            trend->site = profile_add_string(profile, site_name_of(profile, trend->sample));
    }
    free(is_split);
    free(first);
}

void call_sites_find_again(const struct wrappers *given, const struct site_names *before,
                           struct profile *profile)
{
    bool is_given = given && given->patterns.count;
    struct wrappers saved = is_given ? (struct wrappers){0} : saved_wrappers(profile);
    wrappers_apply(is_given ? given : &saved, profile);
    wrappers_release(&saved);
    profile->held_sites.count = 0;
    held_sites_find(profile);
    if (profile->trends.count)
        rename_trends(profile, before);
}
