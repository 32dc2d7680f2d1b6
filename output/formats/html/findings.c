#include "output/formats/html/findings.h"

#include "output/describe.h"
#include "output/formats/html/change_finding.h"
#include "output/formats/html/check_findings.h"
#include "output/formats/html/memory_findings.h"
#include "output/thread_dump.h"

#define CHANGES_SHOWN 3
#define NOTABLE_PEAK (1 << 20)

/* `finding` may be NULL. */
static void add(json_t *findings, json_t *finding)
{
    if (finding)
        json_array_append_new(findings, finding);
}

/* Only waits for pthread mutexes are followed, so to find none does not rule out a deadlock. */
static json_t *thread_finding(const struct profile *profile, const check_list *checks)
{
    if (!profile->run.is_thread_dump || checks_count(checks, CHECK_FAILED))
        return NULL;
    json_t *finding = finding_create(SEVERITY_PLAIN, "threads",
                                     xstring("No endless wait for a mutex was found."));
    struct buffer dump = {0};
    thread_dump_put_report(&dump, profile);
    finding_set_details(finding, "Threads", &dump);
    return finding;
}

/* The page sets this one apart, so that no number of others can hide it. */
static json_t *caveat_finding(const struct profile *profile, const summary_lines *caveats)
{
    summary_lines lines = {0};
    summary_add_warnings(&lines, profile);
    summary_add_lines(&lines, caveats);
    struct buffer suppressions = {0};
    describe_suppressions(&suppressions, profile);
    summary_add_text(&lines, LINE_PLAIN, &suppressions);
    json_t *finding = lines.count ? finding_create(profile->run.warnings.count ? SEVERITY_WARNING
                                                                               : SEVERITY_PLAIN,
                                                   "caveats", xstring("What this report may lack"))
                                  : NULL;
    VEC_EACH (line, &lines)
        finding_add_remark(finding,
                           xformat(line->kind == LINE_WARNING ? "Warning: %s." : "%s", line->text));
    summary_lines_release(&lines);
    return finding;
}

/* The sites of the opening type, unless the finding on leaks or on a budget has them. */
static json_t *opening_finding(const struct profile *profile, size_t type)
{
    VEC_EACH (verdict, &profile->verdicts) {
        if (verdict->type == type && verdict->verdict != VERDICT_KEPT && !verdict->growth.is_set)
            return NULL;
    }
    return profile_type(profile, type)->is_of_leaks ? NULL : site_finding(profile, type);
}

/* A program that frees its memory before it exits has little in use at its end. */
static bool has_notable_peak(const struct profile *profile)
{
    double peak = profile->peak.value;
    return peak >= NOTABLE_PEAK && peak >= 2 * profile_total(profile, INUSE_SPACE).value;
}

/* Those of one severity keep this order. */
static void add_memory_findings(json_t *findings, const struct profile *profile,
                                const struct summary_passages *passages, size_t type)
{
    size_t in_use = profile_find_type(profile, INUSE_SPACE),
           peak = profile_find_type(profile, PEAK_SPACE);
    json_t *all[] = {
        leak_finding(profile, &passages->leaks),
        growth_finding(&passages->causes),
        process_finding(profile, type),
        type != in_use ? opening_finding(profile, type) : NULL,
        type != peak && has_notable_peak(profile) ? site_finding(profile, peak) : NULL,
        profile->run.has_sizes || type == in_use ? site_finding(profile, in_use) : NULL,
        account_finding(profile),
    };
    for (enum severity severity = SEVERITY_WARNING; severity <= SEVERITY_PASS; severity++) {
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            if (all[i] && finding_severity(all[i]) == severity)
                add(findings, all[i]);
        }
    }
}

json_t *page_findings(const struct profile *profile, const struct summary_passages *passages,
                      size_t type)
{
    json_t *findings = json_array();
    check_list checks = checks_collect(profile);
    check_findings_add_incidents(findings, profile, true);
    check_findings_add(findings, profile, &checks, CHECK_FAILED);
    check_findings_add(findings, profile, &checks, CHECK_UNDECIDED);
    add(findings, change_finding(profile, type, CHANGES_SHOWN));
    check_findings_add_incidents(findings, profile, false);
    add(findings, thread_finding(profile, &checks));
    add_memory_findings(findings, profile, passages, type);
    check_findings_add(findings, profile, &checks, CHECK_PASSED);
    add(findings, caveat_finding(profile, &passages->caveats));
    checks_release(&checks);
    return findings;
}
