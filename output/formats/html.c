/* A self-contained HTML page: the files of page/, and the profile as two JSON values. The findings
 * come worded, and the page's script sums the stacks for each view. */
#include "base/clock.h"
#include "output/describe.h"
#include "output/formats/formats.h"
#include "output/formats/html/figures.h"
#include "output/formats/html/findings.h"
#include "output/formats/html/stacks.h"
#include "output/formats/json.h"
#include "output/summary/incidents.h"
#include "output/summary/summary.h"

extern const char PAGE_HTML[], PAGE_STYLE[], PAGE_SCRIPT[];

static bool is_empty(const struct profile *profile, size_t type)
{
    return type == NO_TYPE || profile->totals[type].value == 0;
}

/* NO_TYPE if no budget is exceeded. */
static size_t exceeded_type(const struct profile *profile)
{
    size_t type = NO_TYPE;
    VEC_EACH (verdict, &profile->verdicts) {
        if (verdict->verdict == VERDICT_EXCEEDED &&
            (type == NO_TYPE || verdict->type == profile->default_type))
            type = verdict->type;
    }
    return type;
}

/* The type of an exceeded budget comes before one that nobody chose, and the page does not open on
 * a type that has nothing to show. */
static size_t opening_type(const struct profile *profile)
{
    static const enum sample_type_id FALLBACKS[] = {INUSE_SPACE, PEAK_SPACE, ALLOC_SPACE,
                                                    ALLOC_OBJECTS};
    size_t type = profile->default_type, exceeded = exceeded_type(profile);
    bool was_chosen = type != profile_find_type(profile, INUSE_SPACE) &&
                      type != profile_find_type(profile, LEAKED_SPACE);
    if (exceeded != NO_TYPE && (!was_chosen || is_empty(profile, type)))
        return exceeded;
    for (size_t i = 0; i < COUNT_OF(FALLBACKS) && is_empty(profile, type); i++)
        type = profile_find_type(profile, FALLBACKS[i]);
    return is_empty(profile, type) ? profile->default_type : type;
}

static void put_summary(struct buffer *out, const struct profile *profile,
                        const struct summary_passages *passages)
{
    summary_lines lines = {0};
    summary_add_around(&lines, profile, passages);
    summary_add_culprits(&lines, profile);
    VEC_EACH (line, &lines)
        buffer_printf(out, "%s%s\n", line->kind == LINE_WARNING ? "warning: " : "", line->text);
    summary_lines_release(&lines);
}

/* What the command prints: the summary of a run, or else the text report. */
static int add_terminal_text(json_t *data, const struct profile *profile,
                             const struct summary_passages *passages, struct failure *why)
{
    struct buffer text = {0};
    int result = 0;
    if (summary_applies(profile))
        put_summary(&text, profile, passages);
    else
        result = text_encode(profile, &text, why);
    json_object_set_new(data, "terminal", json_string(buffer_finish(&text)));
    VEC_FREE(&text);
    return result;
}

static json_t *run_of(const struct profile *profile, bool is_live)
{
    const struct run_info *run = &profile->run;
    json_t *comments = json_array();
    VEC_EACH (comment, &profile->comments)
        json_array_append_new(comments, json_string(profile_string(profile, *comment)));
    const char *kind = run->is_inspection     ? "inspection"
                       : run->is_thread_dump  ? "threads"
                       : profile->period.type ? "other"
                                              : "heap";
    return json_pack("{s:s, s:I, s:s, s:s, s:b, s:o}", "kind", kind, "started",
                     (json_int_t)(run->started / MILLISECOND), "duration",
                     run->duration ? units_duration(run->duration).text : "", "ending",
                     run->end_reason, "isLive", is_live, "comments", comments);
}

/* Each '<' is escaped, as it could end the script element. In JSON it occurs only inside strings.
 */
static int put_data(struct buffer *out, json_t *data, struct failure *why)
{
    struct buffer text = {0};
    int result = json_append(&text, data, JSON_COMPACT, why);
    VEC_EACH (byte, &text)
        *byte == '<' ? buffer_printf(out, "\\u003c") : buffer_append(out, byte, 1);
    VEC_FREE(&text);
    return result;
}

static int encode(const struct profile *profile, bool is_live, struct buffer *out,
                  struct failure *why)
{
    size_t type = opening_type(profile);
    struct summary_passages passages = summary_passages_find(profile);
    json_t *data = json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o}", "run", run_of(profile, is_live),
                             "openingType", profile_type(profile, type)->name, "findings",
                             page_findings(profile, &passages, type), "types", page_types(profile),
                             "processes", page_processes(profile), "timeline",
                             page_timeline(profile), "comparison", page_comparison(profile));
    int result = add_terminal_text(data, profile, &passages, why);
    summary_passages_release(&passages);
    if (result < 0) {
        json_decref(data);
        return result;
    }
    buffer_printf(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:%s\">\n"
                  "<style>\n%s</style>\n%s<script type=\"application/json\" id=\"stacks\">\n",
                  is_live ? "; connect-src 'self'" : "", PAGE_STYLE, PAGE_HTML);
    page_put_stacks(out, data, profile);
    buffer_printf(out, "</script>\n<script type=\"application/json\" id=\"data\">\n");
    result = put_data(out, data, why);
    buffer_printf(out, "</script>\n<script>\n\"use strict\";\n%s</script>\n", PAGE_SCRIPT);
    return result;
}

int html_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    return encode(profile, false, out, why);
}

int html_encode_live(const struct profile *profile, struct buffer *out, struct failure *why)
{
    return encode(profile, true, out, why);
}
