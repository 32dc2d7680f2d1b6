#include "output/formats/html/memory_findings.h"

#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_heap.h"
#include "output/incidents.h"
#include "output/leakers.h"
#include "output/site_ranking.h"
#include "output/summary/heap.h"
#include "output/summary/summary.h"

#define SITES_SHOWN 3
#define ACCOUNTS_SHOWN 3
#define PROCESSES_SHOWN 4

/* A growing site with a smaller share of the total makes no headline. */
#define HEADLINE_SHARE 0.01

/* ---- Leaks */

static char *describe_leaks_of_tree(const struct profile *profile, const struct leakers *leakers)
{
    struct buffer text = {0};
    size_t count = profile_count_processes(profile), proven = leakers_count(&leakers->proven, 0),
           undecided = leakers_count(&leakers->undecided, 0);
    if (proven)
        buffer_printf(&text, "%zu of %zu processes leaked, %s in all%s. ", proven, count,
                      units_size(leakers->bytes).text,
                      profile_total(profile, LEAKED_SPACE).is_likely ? " (likely)" : "");
    if (undecided)
        buffer_printf(&text, "Leaks are undecided in %zu of %zu processes.", undecided, count);
    if (!text.count)
        buffer_printf(&text, "None of the %zu processes leaked anything%s.", count,
                      profile->suppressions.count ? " that is not suppressed" : "");
    return buffer_finish(&text);
}

static void add_leaked_blocks(json_t *finding, const struct profile *profile,
                              const struct buffer *paragraph)
{
    struct buffer text = {0};
    if (profile->run.is_inspection) {
        VEC_EACH (process, &profile->processes) {
            if (process->info.findings)
                describe_leak_groups(&text, profile, process->info.findings, SITES_SHOWN);
        }
        finding_add_text(finding, &text);
        return;
    }
    size_t type = profile_find_type(profile, LEAKED_SPACE);
    site_list sites = sites_collect(profile, type, ALL_PROCESSES);
    if (finding_add_sites(finding, profile, &sites, type, ALL_PROCESSES, SITES_SHOWN) ||
        profile->processes.count > 1)
        buffer_append(&text, paragraph->items, paragraph->count);
    sites_release(&sites);
    finding_set_details(finding, "More on the leaks", &text);
}

json_t *leak_finding(const struct profile *profile, const struct buffer *paragraph)
{
    if (!profile->run.checks_leaks)
        return NULL;
    struct leakers leakers = leakers_find(profile);
    json_t *finding = finding_create(
        leakers.proven.count || leakers.undecided.count ? SEVERITY_WARNING : SEVERITY_PASS, "leaks",
        profile->processes.count > 1 ? describe_leaks_of_tree(profile, &leakers)
                                     : describe_leaks(profile, profile->processes.items));
    leakers_release(&leakers);
    add_leaked_blocks(finding, profile, paragraph);
    return finding;
}

/* ---- RSS */

json_t *growth_finding(const summary_lines *causes)
{
    if (!causes->count)
        return NULL;
    json_t *finding = finding_create(SEVERITY_PLAIN, "growth", xstring(causes->items[0].text));
    struct buffer table = {0};
    for (size_t i = 1; i < causes->count; i++)
        buffer_printf(&table, "%s\n", causes->items[i].text);
    finding_add_text(finding, &table);
    return finding;
}

/* Where there is a remedy, the freed memory is the news. */
static json_t *start_account(const struct process_info *info, const struct account_parts *parts)
{
    char *heading = describe_account_heading(info),
         *remedy = describe_account_remedy(&info->memory);
    struct buffer title = {0};
    buffer_printf(&title, "%s", heading);
    for (const struct account_part *part = parts->all; part < parts->all + parts->count; part++) {
        if (remedy && part->kind == PART_FREED)
            buffer_printf(&title, ", of which %s is %s", units_size((double)part->bytes).text,
                          part->text);
    }
    buffer_printf(&title, ".");
    enum severity severity = remedy ? SEVERITY_WARNING : SEVERITY_PLAIN;
    free(remedy);
    free(heading);
    return finding_create(severity, "account", buffer_finish(&title));
}

json_t *account_finding(const struct profile *profile)
{
    const struct profile_process *largest[ACCOUNTS_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, ACCOUNTS_SHOWN);
    if (!count)
        return NULL;
    const struct process_info *info = &largest[0]->info;
    struct account_parts parts = describe_account_parts(&info->memory);
    json_t *finding = start_account(info, &parts);
    json_t *bar = json_array();
    for (const struct account_part *part = parts.all; part < parts.all + parts.count; part++)
        json_array_append_new(
            bar, json_pack("[i, I, s]", part->kind, (json_int_t)part->bytes, part->text));
    json_object_set_new(finding, "bar", bar);

    struct buffer text = {0};
    summary_put_account_remarks(&text, profile, largest[0]);
    finding_add_text(finding, &text);
    for (size_t i = 1; i < min_u64(count, ACCOUNTS_SHOWN); i++) {
        describe_account_table(&text, &largest[i]->info);
        summary_put_account_remarks(&text, profile, largest[i]);
    }
    finding_set_details(finding, "The next largest processes", &text);
    return finding;
}

/* ---- Processes and sites */

static int by_total(const void *left, const void *right, void *type)
{
    const struct profile_process *a = *(const struct profile_process *const *)left,
                                 *b = *(const struct profile_process *const *)right;
    double more = a->totals[*(size_t *)type].value - b->totals[*(size_t *)type].value;
    return more != 0 ? (more < 0) - (more > 0) : (a > b) - (a < b);
}

json_t *process_finding(const struct profile *profile, size_t type)
{
    if (profile->processes.count < 2)
        return NULL;
    if (profile_find_type(profile, PEAK_SPACE) != NO_TYPE)
        type = profile_find_type(profile, PEAK_SPACE);
    const struct sample_type *shown = profile_type(profile, type);
    size_t count = 0, size = sizeof(const struct profile_process *);
    const struct profile_process **ranked = xzalloc(profile->processes.count, size);
    VEC_EACH (process, &profile->processes) {
        if (!process->info.merged_count)
            ranked[count++] = process;
    }
    qsort_r((void *)ranked, count, size, by_total, &type);
    char *merging = describe_merging(profile);
    json_t *finding =
        finding_create(SEVERITY_PLAIN, "processes",
                       xformat("%s%sThe largest of %zu processes, by %s:", merging ? merging : "",
                               merging ? " " : "", profile_count_processes(profile), shown->name));
    free(merging);
    for (size_t i = 0; i < min_u64(count, PROCESSES_SHOWN); i++) {
        const struct profile_process *process = ranked[i];
        char *command = describe_command(&process->info);
        json_t *line =
            finding_add_figure(finding, describe_value(shown, process->totals[type].value).text,
                               describe_bounds(shown, process->totals[type]).text, command,
                               process_ending_text(process->info.ending).text);
        json_object_set_new(line, "link",
                            json_pack("{s:s, s:i}", "type", shown->name, "process",
                                      (int)(process - profile->processes.items)));
        free(command);
    }
    free((void *)ranked);
    return finding;
}

static char *describe_whole(const struct profile *profile, size_t type)
{
    bool is_in_use =
        summary_applies(profile) && (type == profile_find_type(profile, INUSE_SPACE) ||
                                     type == profile_find_type(profile, INUSE_OBJECTS));
    char *total = describe_total(profile, type),
         *remark = is_in_use ? summary_describe_live(profile) : xstring("");
    char *text = xformat("%s is %s%s.", profile_type(profile, type)->name, total, remark);
    free(remark);
    free(total);
    return text;
}

json_t *site_finding(const struct profile *profile, size_t type)
{
    if (type == NO_TYPE || profile->run.is_inspection || profile->run.is_thread_dump)
        return NULL;
    const struct sample_type *shown = profile_type(profile, type);
    site_list sites = sites_rank(profile, type);
    const struct site_trend *first = sites.count ? site_trend_of(profile, sites.items) : NULL;
    bool grows = shown->kind == SAMPLE_LIVE && first && first->mark == TREND_GROWING &&
                 sites.items[0].totals[type].value >= HEADLINE_SHARE * profile->totals[type].value;
    json_t *finding =
        grows ? finding_create(SEVERITY_WARNING, "sites",
                               xformat("%s was still growing at the end.", sites.items[0].text))
              : finding_create(SEVERITY_PLAIN, "sites", describe_whole(profile, type));
    finding_add_sites(finding, profile, &sites, type, ALL_PROCESSES, SITES_SHOWN);
    sites_release(&sites);
    if (describe_has_suppressed(profile, type))
        finding_add_remark(
            finding, xstring("Suppressed stacks count in the total, but not in these sites."));
    struct buffer text = {0};
    if (shown->kind == SAMPLE_LIVE)
        describe_inferred_sites(&text, profile, SITES_SHOWN);
    finding_set_details(finding, "Older blocks", &text);
    return finding;
}
