#include "output/summary/incidents.h"

#include <string.h>

#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/heap_findings.h"
#include "output/incidents.h"
#include "output/sites.h"

#define INCIDENTS_SHOWN 5
#define CULPRITS_SHOWN 20

void summary_add_incidents(summary_lines *out, const struct profile *profile)
{
    process_list list = incidents_list(profile);
    size_t count = 0;
    VEC_EACH (each, &list) {
        const struct profile_process *process = *each;
        bool is_failure = incident_is_failure(profile, process);
        if (!(is_failure || process->info.crashed_thread) || count++ >= INCIDENTS_SHOWN)
            continue;
        struct buffer text = {0};
        incident_put(&text, profile, process, true);
        summary_add_text(out, LINE_PLAIN, &text);
        summary_say(out, "%s", "");
    }
    if (count > INCIDENTS_SHOWN)
        summary_say(out, "The text report has the stacks of %zu more process%s.",
                    count - INCIDENTS_SHOWN, count == INCIDENTS_SHOWN + 1 ? "" : "es");
    VEC_FREE(&list);
}

typedef VEC(char *) line_list;

/* Frees `text`. */
static void add_line(line_list *lines, const struct profile_process *process, char *text)
{
    char *command = describe_command(&process->info);
    VEC_PUSH(lines, xformat("%s %s", command, text));
    free(command);
    free(text);
}

/* The caller frees it. */
static char *describe_top_site(const struct profile *profile, size_t type, int process)
{
    site_list sites = sites_collect(profile, type, process);
    const struct site *top = NULL;
    VEC_EACH (site, &sites) {
        if (!top && site->totals[type].value > 0 && strcmp(site->text, UNREACHABLE_NAME) != 0)
            top = site;
    }
    double all = profile_unsuppressed(&profile->processes.items[process], type).value;
    char *text =
        !top ? xstring("")
        : top->totals[type].value >= all
            ? xformat(", from %s", top->text)
            : xformat(", of which %s from %s",
                      describe_value(profile_type(profile, type), top->totals[type].value).text,
                      top->text);
    sites_release(&sites);
    return text;
}

/* Past CULPRITS_SHOWN a line is only counted, since each site takes a pass over the samples. */
static void add_amount(line_list *lines, const struct profile *profile, size_t type, int index,
                       const char *verb, const char *remark)
{
    const struct profile_process *process = &profile->processes.items[index];
    char *whose = process->highest ? describe_judged_process(profile, index, type)
                                   : describe_command(&process->info);
    char *site = lines->count < CULPRITS_SHOWN && !process->highest
                     ? describe_top_site(profile, type, index)
                     : xstring("");
    double value = profile_judged(process, type).value;
    VEC_PUSH(lines, xformat("%s %s %s%s%s", whose, verb,
                            describe_value(profile_type(profile, type), value).text, remark, site));
    free(whose);
    free(site);
}

/* Whether there are budgets on leaks, and what the process is known to have leaked is within them.
 */
static bool is_leak_allowed(const struct profile *profile, const struct profile_process *process)
{
    bool has_budget = false;
    VEC_EACH (verdict, &profile->verdicts) {
        if (!profile_type(profile, verdict->type)->is_of_leaks || verdict->growth.is_set)
            continue;
        if (profile_judged(process, verdict->type).value > verdict->limit)
            return false;
        has_budget = true;
    }
    return has_budget;
}

static void add_leaks(line_list *lines, const struct profile *profile)
{
    size_t type = profile_find_type(profile, LEAKED_SPACE);
    for (size_t i = 0; type != NO_TYPE && i < profile->processes.count; i++) {
        struct amount leaked = profile_judged(&profile->processes.items[i], type);
        if (leaked.value > 0 && !is_leak_allowed(profile, &profile->processes.items[i]))
            add_amount(lines, profile, type, (int)i, leaked.low > 0 ? "leaked" : "may have leaked",
                       "");
    }
}

/* For a budget on all the processes together. The caller frees it. */
static char *describe_joint_excess(const struct profile *profile,
                                   const struct profile_verdict *verdict)
{
    if (!describe_count_blamed(profile, verdict, 1))
        return describe_verdict(profile, verdict);
    const struct sample_type *type = profile_type(profile, verdict->type);
    const struct site_change *site = profile_change(profile, verdict->type)->grown.items;
    return xformat("%s grew by %s of %s since the baseline, at %s",
                   profile_string(profile, site->program),
                   describe_value(type, site->change.value).text, type->name,
                   profile_string(profile, site->text));
}

static void add_budgets(line_list *lines, const struct profile *profile)
{
    VEC_EACH (verdict, &profile->verdicts) {
        const struct sample_type *type = profile_type(profile, verdict->type);
        if (verdict->verdict != VERDICT_EXCEEDED)
            continue;
        if (verdict->process == ALL_PROCESSES) {
            VEC_PUSH(lines, describe_joint_excess(profile, verdict));
        } else if (!type->is_of_leaks) {
            char *remark = xformat(" of %s, over its budget", type->name);
            add_amount(lines, profile, verdict->type, verdict->process, "has", remark);
            free(remark);
        }
    }
}

void summary_add_culprits(summary_lines *out, const struct profile *profile)
{
    line_list lines = {0};
    process_list list = incidents_list(profile);
    VEC_EACH (process, &list) {
        if (incident_is_failure(profile, *process))
            add_line(&lines, *process, incident_summarize(profile, *process));
    }
    if (lines.count || (profile->processes.count > 1 && profile_count_exceeded(profile))) {
        add_budgets(&lines, profile);
        add_leaks(&lines, profile);
    }
    if (lines.count)
        summary_add(out, LINE_FAILURE, "What failed:");
    for (size_t i = 0; i < lines.count; i++) {
        if (i < CULPRITS_SHOWN)
            summary_add(out, LINE_FAILURE, "  %s", lines.items[i]);
        free(lines.items[i]);
    }
    if (lines.count > CULPRITS_SHOWN)
        summary_add(out, LINE_FAILURE, "  and %zu more", lines.count - CULPRITS_SHOWN);
    VEC_FREE(&lines);
    VEC_FREE(&list);
}
