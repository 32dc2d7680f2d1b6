/* GitHub-flavoured Markdown for a job's summary: the verdict, the checks, and then the figures.
 *
 * Every text that holds a name goes in a code span or a code block. Escapes would not do: GitHub
 * makes links, mentions and emoji of plain text after it has removed them. */
#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/formats/checks.h"
#include "output/formats/excerpt.h"
#include "output/formats/formats.h"
#include "output/sites.h"

/* With these, a report stays under 400 KiB, whatever its names. GitHub takes 1 MiB for a step. */
#define MOST_IN_LINE 400
#define MOST_IN_DETAILS (8 << 10)
#define MOST_IN_REPORT (48 << 10)
#define CHECKS_SHOWN 40
#define DETAILS_SHOWN 15
#define WARNINGS_SHOWN 10
#define SITES_SHOWN 10

/* ---- Code spans and blocks */

static bool has_run_of_backticks(const char *text, size_t length)
{
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`")) {
        if (strspn(at, "`") == length)
            return true;
    }
    return false;
}

/* Appends the shortest run of backticks that the text does not have. One that is longer than all
 * of the text's could be over 80, and cmark takes that for no delimiter. */
static void put_delimiter(struct buffer *out, const char *text)
{
    size_t length = 0;
    do {
        buffer_append(out, "`", 1);
    } while (has_run_of_backticks(text, ++length));
}

/* A table is split at its pipes before its code spans are read, so there a pipe needs an escape. */
static void put_span(struct buffer *out, const char *text, bool in_table)
{
    char *line = excerpt_of_line(*text ? text : "?", MOST_IN_LINE);
    /* The renderer takes one space off each end. */
    const char *padding = strchr("` ", line[0]) || strchr("` ", strchr(line, '\0')[-1]) ? " " : "";
    put_delimiter(out, line);
    buffer_printf(out, "%s", padding);
    for (const char *at = line; *at; at++) {
        if (in_table && *at == '|')
            buffer_append(out, "\\", 1);
        buffer_append(out, at, 1);
    }
    buffer_printf(out, "%s", padding);
    put_delimiter(out, line);
    free(line);
}

/* NULL gives an empty cell. */
static void put_cell(struct buffer *out, const char *text)
{
    buffer_printf(out, " ");
    if (text)
        put_span(out, text, true);
    buffer_printf(out, " |");
}

/* Releases the lines. The block is indented, since a line could end a fenced one. */
static void put_block(struct buffer *out, struct buffer *lines, size_t most)
{
    char *text = excerpt_of_lines(lines, most, MOST_IN_LINE);
    buffer_printf(out, "\n");
    for (char *rest = text; *rest;) {
        const char *line = strsep(&rest, "\n");
        buffer_printf(out, "%s%s\n", *line ? "    " : "", line);
    }
    free(text);
    VEC_FREE(lines);
}

/* ---- The verdict and the checks */

static const char *result_word(const struct check *check)
{
    if (check->result == CHECK_UNDECIDED)
        return "undecided";
    if (check->subject == CHECK_BUDGET)
        return check->result == CHECK_FAILED ? "exceeded" : "kept";
    return check->result == CHECK_FAILED ? "failed" : "passed";
}

static bool is_alike(const struct check *a, const struct check *b)
{
    return a->result == b->result && strcmp(a->kind, b->kind) == 0;
}

/* Such as "2 crashes" or "1 budget exceeded". A merged profile may have several commands. */
static void put_tally(struct buffer *out, const struct check *check, size_t count, size_t commands)
{
    static const char *const OF_COMMAND[] = {
        [CHECK_FAILED] = "failed",
        [CHECK_UNDECIDED] = "had not ended",
        [CHECK_PASSED] = "succeeded",
    };
    const char *plural = count == 1 ? "" : strcmp(check->kind, "crash") == 0 ? "es" : "s";
    if (check->subject == CHECK_COMMAND && commands == 1)
        buffer_printf(out, "the command");
    else
        buffer_printf(out, "%zu %s%s", count, check->kind, plural);
    if (check->subject == CHECK_COMMAND)
        buffer_printf(out, " %s", OF_COMMAND[check->result]);
    else if (check->subject == CHECK_BUDGET || check->subject == CHECK_ENDING)
        buffer_printf(out, " %s", result_word(check));
}

/* Without a budget, leaks fail no check. */
static void put_leaks(struct buffer *out, const struct profile *profile)
{
    size_t type = profile_find_type(profile, LEAKED_SPACE), count = 0;
    VEC_EACH (process, &profile->processes)
        if (type != NO_TYPE && profile_unsuppressed(process, type).low > 0)
            count += profile_process_weight(process);
    if (count)
        buffer_printf(out, "; %zu process%s leaked", count, count == 1 ? "" : "es");
}

/* The checks are in order of their results, so the first one decides. */
static void put_verdict(struct buffer *out, const struct profile *profile, const check_list *checks)
{
    static const char *const VERDICTS[] = {
        [CHECK_FAILED] = "Failed",
        [CHECK_UNDECIDED] = "Undecided",
        [CHECK_PASSED] = "Passed",
    };
    buffer_printf(out, "## %s", checks->count ? VERDICTS[checks->items[0].result] : "No verdict");
    size_t commands = 0;
    VEC_EACH (process, &profile->processes)
        commands += process->info.is_command;
    VEC(const struct check *) tallied = {0};
    VEC_EACH (check, checks) {
        bool is_new = true;
        VEC_EACH (other, &tallied)
            is_new &= !is_alike(check, *other);
        if (!is_new)
            continue;
        size_t count = 0;
        VEC_EACH (other, checks)
            count += is_alike(check, other);
        buffer_printf(out, tallied.count ? ", " : ": ");
        put_tally(out, check, count, commands);
        VEC_PUSH(&tallied, check);
    }
    bool has_failed = checks_count(checks, CHECK_FAILED);
    if (!has_failed && profile->run.is_thread_dump)
        buffer_printf(out, ": no endless wait for a mutex was found");
    else if (!has_failed && !profile->verdicts.count)
        buffer_printf(out, "%s no budget was set", tallied.count ? ";" : ":");
    put_leaks(out, profile);
    buffer_printf(out, "\n");
    VEC_FREE(&tallied);
}

static void put_subject(struct buffer *out, const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    size_t others = profile_count_processes(profile) - 1;
    buffer_printf(out, "\n%s of ",
                  run->is_thread_dump  ? "The threads"
                  : run->is_inspection ? "The heap"
                                       : "A profile");
    put_span(out, profile->processes.items[0].info.command, false);
    if (others)
        buffer_printf(out, " and %zu more process%s", others, others == 1 ? "" : "es");
    if (run->duration && !run->is_thread_dump && !run->is_inspection)
        buffer_printf(out, ", over %s", units_duration(run->duration).text);
    char *merging = describe_merging(profile);
    buffer_printf(out, ".%s%s\n", merging ? " " : "", merging ? merging : "");
    free(merging);
}

static void put_checks(struct buffer *out, const check_list *checks)
{
    if (checks->count)
        buffer_printf(out, "\n| result | check | process | finding |\n|---|---|---|---|\n");
    for (size_t i = 0; i < min_u64(checks->count, CHECKS_SHOWN); i++) {
        const struct check *check = &checks->items[i];
        buffer_printf(out, check->result == CHECK_PASSED ? "| %s |" : "| **%s** |",
                      result_word(check));
        if (check->limit)
            put_cell(out, check->limit);
        else
            buffer_printf(out, " %s |", check->kind);
        put_cell(out, check->process ? check->process->info.command : NULL);
        put_cell(out, check->message);
        buffer_printf(out, "\n");
    }
    if (checks->count > CHECKS_SHOWN)
        buffer_printf(out, "\nAnd %zu more, which the JUnit and JSON reports list.\n",
                      checks->count - CHECKS_SHOWN);
}

static void put_details(struct buffer *out, const struct profile *profile, const check_list *checks)
{
    for (size_t i = 0; i < min_u64(checks->count, DETAILS_SHOWN); i++) {
        const struct check *check = &checks->items[i];
        struct buffer lines = {0};
        check_put_details(&lines, profile, check, true);
        if (!lines.count)
            continue;
        buffer_printf(out, "\n### ");
        if (check->limit) {
            buffer_printf(out, "Budget %s: ", result_word(check));
            put_span(out, check->limit, false);
        } else {
            buffer_printf(out, "A %s", check->kind);
        }
        if (check->process) {
            buffer_printf(out, " in ");
            put_span(out, check->process->info.command, false);
        }
        buffer_printf(out, "\n");
        put_block(out, &lines, MOST_IN_DETAILS);
    }
}

static void put_warnings(struct buffer *out, const struct warnings *warnings)
{
    if (warnings->count)
        buffer_printf(out, "\n### Warnings\n\n");
    for (size_t i = 0; i < min_u64(warnings->count, WARNINGS_SHOWN); i++) {
        buffer_printf(out, "- ");
        put_span(out, warnings->items[i], false);
        buffer_printf(out, "\n");
    }
    if (warnings->count > WARNINGS_SHOWN)
        buffer_printf(out, "- and %zu more\n", warnings->count - WARNINGS_SHOWN);
}

/* ---- The figures */

static void put_comparison(struct buffer *out, const struct profile *profile)
{
    struct buffer lines = {0};
    describe_comparison(&lines, profile, SITES_SHOWN);
    if (!lines.count)
        return;
    buffer_printf(out, "\n### Change since the baseline\n");
    put_block(out, &lines, MOST_IN_DETAILS);
}

static void put_totals(struct buffer *out, const struct profile *profile)
{
    buffer_printf(out, "\n### Totals\n\n| type | total |\n|---|---|\n");
    for (size_t type = 0; type < min_u64(profile->types.count, SAMPLE_TYPE_COUNT); type++) {
        char *total = describe_total(profile, type);
        buffer_printf(out, "|");
        put_cell(out, profile_type(profile, type)->name);
        put_cell(out, total);
        buffer_printf(out, "\n");
        free(total);
    }
}

static void put_sites(struct buffer *out, const struct profile *profile)
{
    size_t type = profile->default_type, count = 0;
    const struct sample_type *shown = profile_type(profile, type);
    site_list sites = sites_collect(profile, type, ALL_PROCESSES);
    while (count < min_u64(sites.count, SITES_SHOWN) && sites.items[count].totals[type].value > 0)
        count++;
    if (count) {
        buffer_printf(out, "\n### Largest call sites\n\n|");
        put_cell(out, shown->name);
        buffer_printf(out, " bounds | call site |\n|--:|---|---|\n");
    }
    for (size_t i = 0; i < count; i++) {
        struct amount amount = sites.items[i].totals[type];
        buffer_printf(out, "|");
        put_cell(out, describe_value(shown, amount.value).text);
        put_cell(out, describe_bounds(shown, amount).text);
        put_cell(out, sites.items[i].text);
        buffer_printf(out, "\n");
    }
    sites_release(&sites);
}

/* The text report is all that there is to say of `inspect` and `stacks`. Of a run it is folded
 * away, behind the totals and the sites. */
static int put_figures(struct buffer *out, const struct profile *profile, struct failure *why)
{
    struct buffer report = {0};
    int result = text_encode(profile, &report, why);
    if (profile->run.is_inspection || profile->run.is_thread_dump) {
        buffer_printf(out, "\n### %s\n", profile->run.is_inspection ? "Heap" : "Threads");
        put_block(out, &report, MOST_IN_REPORT);
        return result;
    }
    put_comparison(out, profile);
    put_totals(out, profile);
    put_sites(out, profile);
    buffer_printf(out, "\n<details><summary>The text report</summary>\n");
    put_block(out, &report, MOST_IN_REPORT);
    buffer_printf(out, "\n</details>\n");
    return result;
}

int markdown_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    check_list checks = checks_collect(profile);
    put_verdict(out, profile, &checks);
    put_subject(out, profile);
    put_checks(out, &checks);
    put_details(out, profile, &checks);
    checks_release(&checks);
    put_warnings(out, &profile->run.warnings);
    int result = put_figures(out, profile, why);
    buffer_printf(out, "\n"); /* so that another report can be appended */
    return result;
}
