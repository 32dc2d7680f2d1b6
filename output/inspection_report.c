#include "output/inspection_report.h"

#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_comparison.h"
#include "output/describe_heap.h"

#define HOLDERS_SHOWN 10
#define LEAK_GROUPS_SHOWN 8
#define CHANGES_SHOWN 10
#define BLAMED_SHOWN 3

/* Moves the lines to `out`, after a blank one. */
static void put_paragraph(struct buffer *out, struct buffer *lines)
{
    if (out->count && lines->count)
        buffer_printf(out, "\n");
    buffer_append(out, lines->items, lines->count);
    VEC_FREE(lines);
}

static void put_answer(struct buffer *out, const struct process_info *process)
{
    if (process->memory.was_made)
        describe_account_table(out, process);
    if (process->findings)
        describe_holders(out, process->findings, HOLDERS_SHOWN);
    describe_put_line(out, describe_account_remedy(&process->memory));
    if (process->findings)
        describe_nameless_holders(out, process->findings, HOLDERS_SHOWN);
}

static void put_leaks(struct buffer *out, const struct profile *profile,
                      const struct profile_process *process)
{
    if (!profile->run.checks_leaks)
        return;
    describe_put_line(out, describe_leaks(profile, process));
    if (process->info.findings)
        describe_leak_groups(out, profile, process->info.findings, LEAK_GROUPS_SHOWN);
}

static void put_remarks(struct buffer *out, const struct profile *profile)
{
    VEC_EACH (warning, &profile->run.warnings)
        buffer_printf(out, "Warning: %s.\n", *warning);
    describe_suppressions(out, profile);
    VEC_EACH (verdict, &profile->verdicts) {
        char *text = describe_verdict(profile, verdict);
        buffer_printf(out, "Budget %s: %s.\n", describe_verdict_name(verdict->verdict), text);
        free(text);
        describe_blamed_sites(out, profile, verdict, BLAMED_SHOWN);
    }
}

static void put_process(struct buffer *out, const struct profile *profile,
                        const struct profile_process *process)
{
    struct buffer lines = {0};
    put_answer(&lines, &process->info);
    put_paragraph(out, &lines);
    put_leaks(&lines, profile, process);
    put_paragraph(out, &lines);
    if (process->info.findings)
        describe_census(&lines, process->info.findings);
    put_paragraph(out, &lines);
}

/* It has several processes only if saved inspections were merged. */
void inspection_report_put(struct buffer *out, const struct profile *profile)
{
    struct buffer lines = {0};
    VEC_EACH (process, &profile->processes)
        put_process(out, profile, process);
    describe_comparison(&lines, profile, CHANGES_SHOWN);
    put_paragraph(out, &lines);
    put_remarks(&lines, profile);
    put_paragraph(out, &lines);
}
