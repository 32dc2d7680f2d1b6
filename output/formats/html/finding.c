#include "output/formats/html/finding.h"

#include "output/describe.h"
#include "output/site_ranking.h"

/* In text reports, two spaces follow a figure that ends in this column, or at twice that if it is a
 * part of the figure above. */
#define FIGURE_WIDTH ((ptrdiff_t)12)

json_t *finding_create(enum severity severity, const char *kind, char *title)
{
    json_t *finding = json_pack("{s:i, s:s, s:s, s:[]}", "severity", severity, "kind", kind,
                                "title", title, "lines");
    free(title);
    return finding;
}

enum severity finding_severity(const json_t *finding)
{
    return (enum severity)json_integer_value(json_object_get(finding, "severity"));
}

json_t *finding_add_figure(json_t *finding, const char *figure, const char *bounds,
                           const char *text, const char *note)
{
    json_t *line = json_pack("{s:s*, s:s*, s:s, s:s*}", "figure", figure, "bounds", bounds, "text",
                             text, "note", note);
    json_array_append_new(json_object_get(finding, "lines"), line);
    return line;
}

void finding_add_remark(json_t *finding, char *text)
{
    if (text)
        finding_add_figure(finding, NULL, NULL, text, NULL);
    free(text);
}

static void add_line(json_t *finding, char *line)
{
    char *start = line + strspn(line, " "), *gap = strstr(start, "  ");
    bool is_part = gap && gap - line == 2 * FIGURE_WIDTH && start > line;
    if (is_part || (gap && gap - line == FIGURE_WIDTH)) {
        *gap = '\0';
        json_object_set_new(finding_add_figure(finding, start, NULL, gap + 2, NULL), "isPart",
                            json_boolean(is_part));
    } else if (*start) {
        finding_add_remark(finding, xstring(start));
    }
}

void finding_add_text(json_t *finding, struct buffer *text)
{
    for (char *rest = buffer_finish(text); rest;)
        add_line(finding, strsep(&rest, "\n"));
    VEC_FREE(text);
}

/* Its trend and its holder. The caller frees it. */
static char *note_of(const struct profile *profile, const struct site *site, size_t type)
{
    const struct site_trend *trend = site_trend_of(profile, site);
    bool tells =
        trend && trend->mark != TREND_UNKNOWN && profile_type(profile, type)->kind == SAMPLE_LIVE;
    struct trend_text course = trend_describe(tells ? trend : NULL);
    const char *holder =
        profile_type(profile, type)->is_of_leaks ? NULL : site_holder(profile, site->text);
    return holder ? xformat("%s%sheld by %s", course.text, course.text[0] ? ", " : "", holder)
                  : xstring(course.text);
}

size_t finding_add_sites(json_t *finding, const struct profile *profile, const site_list *sites,
                         size_t type, int process, size_t most)
{
    const struct sample_type *shown = profile_type(profile, type);
    size_t count = 0;
    for (const struct site *site = sites->items; count < most && site < sites->items + sites->count;
         site++) {
        struct amount amount = site->totals[type];
        if (amount.value <= 0)
            continue;
        bool is_stackless =
            !profile->run.is_inspection && strcmp(site->text, UNREACHABLE_NAME) == 0;
        char *note = is_stackless ? xstring("with no stack: not sampled, or older than the run")
                                  : note_of(profile, site, type);
        /* The total of a walk says how sure it is, and its parts do not. */
        json_t *line = finding_add_figure(
            finding, describe_value(shown, amount.value).text,
            profile_type_is_walked(profile, type) ? NULL : describe_bounds(shown, amount).text,
            site->text, note);
        json_object_set_new(line, "link",
                            json_pack("{s:s, s:s, s:i}", "type", shown->name, "site", site->text,
                                      "process", process));
        free(note);
        count++;
    }
    return count;
}

void finding_set_details(json_t *finding, const char *heading, struct buffer *text)
{
    if (text->count)
        json_object_set_new(finding, "details", json_pack("[s, s]", heading, buffer_finish(text)));
    VEC_FREE(text);
}
