#include "output/summary/heap.h"

#include <ctype.h>

#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_heap.h"
#include "output/leakers.h"
#include "output/sites.h"
#include "output/summary/growth.h"

#define ACCOUNTS_SHOWN 3
#define HOLDERS_SHOWN 5
#define LEAKERS_SHOWN 5
#define UNDECIDED_SHOWN 3
#define SITES_SHOWN 10
#define ROWS_SHOWN 5

/* Adds the lines between blank ones, and empties the buffer. */
static void add_paragraph(summary_lines *out, struct buffer *lines)
{
    if (!lines->count)
        return;
    summary_begin_paragraph(out);
    summary_add_text(out, LINE_PLAIN, lines);
    summary_say(out, "%s", "");
}

/* ---- Accounts */

void summary_put_account_remarks(struct buffer *out, const struct profile *profile,
                                 const struct profile_process *process)
{
    const struct process_info *info = &process->info;
    /* In a launch every block is in the profile, and its site names its holder. */
    bool shows_holders = info->findings && !profile->run.launched;
    if (shows_holders)
        describe_holders(out, info->findings, HOLDERS_SHOWN);
    char *note = describe_account_note(&info->memory);
    if (note)
        buffer_printf(out, "%c%s.\n", toupper(note[0]), note + 1);
    free(note);
    describe_put_line(out, describe_account_remedy(&info->memory));
    describe_put_line(out, growth_describe_older(profile, process));
    if (shows_holders)
        describe_nameless_holders(out, info->findings, HOLDERS_SHOWN);
}

/* Of a launch, the kernel's figures alone add nothing to the profile. In a tree, the largest
 * process gets a table and the next few a line each. */
static void put_accounts(struct buffer *out, const struct profile *profile)
{
    const struct profile_process *largest[ACCOUNTS_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, ACCOUNTS_SHOWN);
    if (!count || (profile->run.launched && largest[0]->info.memory.allocator == HEAP_UNKNOWN))
        return;
    describe_account_table(out, &largest[0]->info);
    summary_put_account_remarks(out, profile, largest[0]);
    if (profile->run.launched)
        return;
    for (size_t i = 1; i < min_u64(count, ACCOUNTS_SHOWN); i++)
        describe_put_line(out, describe_account(&largest[i]->info));
    if (count > ACCOUNTS_SHOWN)
        buffer_printf(out, "JSON has the accounts of all %zu processes.\n", count);
}

/* ---- Leaks */

/* Returns whether some of the leaks have no stack. */
static bool put_leaking_sites(struct buffer *out, const struct profile *profile, int process)
{
    size_t space = profile_find_type(profile, LEAKED_SPACE),
           objects = profile_find_type(profile, LEAKED_OBJECTS), count = 0;
    bool has_stackless = false;
    site_list sites = sites_collect(profile, space, process);
    VEC_EACH (site, &sites) {
        bool is_stackless = strcmp(site->text, UNREACHABLE_NAME) == 0;
        if (site->totals[space].value <= 0 || (!is_stackless && count++ >= SITES_SHOWN))
            continue;
        has_stackless |= is_stackless;
        buffer_printf(out, "%12s  %s %s%s\n", units_size(site->totals[space].value).text,
                      describe_blocks((uint64_t)site->totals[objects].value).text,
                      !is_stackless ? "from "
                      : profile->run.launched
                          ? "with no stack: not sampled, or inherited in a fork"
                          : "with no stack: from before the attach, or not sampled",
                      is_stackless ? "" : site->text);
    }
    if (count > SITES_SHOWN)
        buffer_printf(out, "    and %zu more sites\n", count - SITES_SHOWN);
    sites_release(&sites);
    return has_stackless;
}

static void put_leaker(struct buffer *out, const struct profile *profile,
                       const struct profile_process *process)
{
    describe_put_line(out, describe_leaks(profile, process));
    bool has_stackless = put_leaking_sites(out, profile, (int)(process - profile->processes.items));
    const struct heap_findings *findings = process->info.findings;
    if (findings && findings->leaks.doubtful.blocks)
        buffer_printf(
            out, "  %s in %s are doubtful, as only what looks like a stale pointer leads there\n",
            units_size((double)findings->leaks.doubtful.bytes).text,
            describe_blocks(findings->leaks.doubtful.blocks).text);
    /* A kind of block may be from a site that is suppressed. */
    size_t space = profile_find_type(profile, LEAKED_SPACE);
    if (!has_stackless || !findings ||
        profile_unsuppressed(process, space).value < process->totals[space].value)
        return;
    buffer_printf(out, "  the same leaks, by kind\n");
    describe_leak_groups(out, profile, findings, ROWS_SHOWN);
}

static void put_leaks_of_tree(struct buffer *out, const struct profile *profile)
{
    struct leakers leakers = leakers_find(profile);
    for (size_t i = 0; i < min_u64(leakers.proven.count, LEAKERS_SHOWN); i++)
        put_leaker(out, profile, leakers.proven.items[i]);
    if (leakers.proven.count > LEAKERS_SHOWN)
        buffer_printf(out, "%zu more processes leaked.\n",
                      leakers_count(&leakers.proven, LEAKERS_SHOWN));
    for (size_t i = 0; i < min_u64(leakers.undecided.count, UNDECIDED_SHOWN); i++)
        describe_put_line(out, describe_leaks(profile, leakers.undecided.items[i]));
    if (leakers.undecided.count > UNDECIDED_SHOWN)
        buffer_printf(out, "Leaks are undecided in %zu more.\n",
                      leakers_count(&leakers.undecided, UNDECIDED_SHOWN));
    size_t all = profile_count_processes(profile);
    size_t clean = all - leakers_count(&leakers.proven, 0) - leakers_count(&leakers.undecided, 0);
    if (clean)
        buffer_printf(out, "%zu of the %zu processes leaked nothing%s.\n", clean, all,
                      profile->suppressions.count ? " that is not suppressed" : "");
    leakers_release(&leakers);
}

void summary_put_leaks(struct buffer *out, const struct profile *profile)
{
    if (profile->processes.count > 1)
        put_leaks_of_tree(out, profile);
    else
        put_leaker(out, profile, profile->processes.items);
}

void summary_add_heap(summary_lines *out, const struct profile *profile, const struct buffer *leaks)
{
    struct buffer lines = {0};
    put_accounts(&lines, profile);
    describe_inferred_sites(&lines, profile, ROWS_SHOWN);
    add_paragraph(out, &lines);
    buffer_append(&lines, leaks->items, leaks->count);
    describe_suppressions(&lines, profile);
    add_paragraph(out, &lines);
}
