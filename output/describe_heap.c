#include "output/describe_heap.h"

#include <stdio.h>

#include "output/describe.h"

#define KINDS_IN_A_ROW 3
#define CENSUS_ROWS 5
#define LONGEST_NAME 72

#define SIZE(bytes) units_size((double)(bytes)).text

/* A row after the first is left out if it has less than a hundredth of the whole. */
static bool is_shown(size_t row, size_t most, uint64_t bytes, uint64_t whole)
{
    return row < most && (row == 0 || bytes >= whole / 100);
}

/* The names of C++ templates can fill a screen. */
static void put_name(struct buffer *out, const char *name)
{
    size_t length = strnlen(name, LONGEST_NAME);
    while ((name[length] & 0xc0) == 0x80) /* within a character of UTF-8 */
        length--;
    buffer_printf(out, "%.*s%s", (int)length, name, name[length] ? "..." : "");
}

/* "2.8M Session", "3 strings" or "12,000 blocks of 4 KiB". */
static void put_kind(struct buffer *out, const struct kind_count *kind)
{
    static const char BLOCK[] = " block";
    const char *plural = kind->count.blocks == 1 ? "" : "s";
    size_t stem = minus_u64(strlen(kind->name), strlen(BLOCK));
    buffer_printf(out, "%s ", describe_count(kind->count.blocks).text);
    if (kind->class == KIND_TEXT)
        buffer_printf(out, "string%s", plural);
    else if (kind->class == KIND_TABLE)
        buffer_printf(out, "table%s of pointers", plural);
    else if (kind->class == KIND_BY_SIZE && strcmp(kind->name + stem, BLOCK) == 0)
        buffer_printf(out, "block%s of %.*s", plural, (int)stem, kind->name);
    else
        put_name(out, kind->name);
}

/* Ends the line. `whole` is the bytes of all the kinds, listed or not. */
static void put_kinds(struct buffer *out, const char *before, const kind_count_list *kinds,
                      uint64_t whole)
{
    uint64_t rest = whole;
    for (size_t i = 0;
         i < kinds->count && is_shown(i, KINDS_IN_A_ROW, kinds->items[i].count.bytes, whole); i++) {
        buffer_printf(out, "%s", i ? ", " : before);
        put_kind(out, &kinds->items[i]);
        rest = minus_u64(rest, kinds->items[i].count.bytes);
    }
    buffer_printf(out, "%s\n", kinds->count && rest > whole / 10 ? ", and others" : "");
}

/* ---- Holders */

static bool has_checked_leaks(const struct heap_findings *findings)
{
    return findings->leaks.verdict > LEAKS_UNDECIDED;
}

static void put_unreached(struct buffer *out, const struct heap_findings *findings)
{
    const struct leak_findings *leaks = &findings->leaks;
    if (!has_checked_leaks(findings)) {
        buffer_printf(out, "%12s  nothing that one pass found: %s%s\n",
                      SIZE(findings->unreached.bytes),
                      describe_blocks(findings->unreached.blocks).text,
                      leaks->verdict == LEAKS_NOT_CHECKED ? "; --leaks checks if they leaked" : "");
        return;
    }
    buffer_printf(out, "%12s  nothing (%sleaked): ", SIZE(leaks->leaked.bytes),
                  leaks->verdict == LEAKS_UNSETTLED ? "perhaps " : "");
    if (leaks->groups.count == 1 && !leaks->groups.items[0].members.count)
        put_kind(out, &leaks->groups.items[0].heads);
    else
        buffer_printf(out, "%s", describe_blocks(leaks->leaked.blocks).text);
    buffer_printf(out, "\n");
}

/* Leaks always get a row, so a holder of more than them gets one too. */
static size_t count_shown_holders(const struct heap_findings *findings, size_t most)
{
    uint64_t leaked = findings->leaks.leaked.bytes;
    size_t count = 0;
    for (; count < findings->holders.count; count++) {
        uint64_t bytes = findings->holders.items[count].count.bytes;
        bool outweighs_leaks =
            count < most && bytes > leaked && leaked > findings->total.bytes / 1000;
        if (!is_shown(count, most, bytes, findings->total.bytes) && !outweighs_leaks)
            break;
    }
    return count;
}

/* These were unreached in the last pass, but were reached, changed or not there in an earlier one.
 */
static void put_acquitted(struct buffer *out, const struct heap_findings *findings)
{
    struct block_count leaked = findings->leaks.leaked;
    uint64_t blocks = minus_u64(findings->unreached.blocks, leaked.blocks);
    uint64_t bytes = minus_u64(findings->unreached.bytes, leaked.bytes);
    if (has_checked_leaks(findings) && blocks && bytes > findings->total.bytes / 100)
        buffer_printf(out, "%12s  unknown: %s that were new or on the move during the check\n",
                      SIZE(bytes), describe_blocks(blocks).text);
}

void describe_holders(struct buffer *out, const struct heap_findings *findings, size_t most)
{
    if (findings->no_holders_reason || !findings->total.blocks)
        return;
    struct block_count unheld =
        has_checked_leaks(findings) ? findings->leaks.leaked : findings->unreached;
    size_t shown = count_shown_holders(findings, most);
    buffer_printf(out, "held by\n");
    for (const struct holder *each = findings->holders.items;
         each < findings->holders.items + shown; each++) {
        if (unheld.bytes > each->count.bytes) {
            put_unreached(out, findings);
            unheld = (struct block_count){0};
        }
        buffer_printf(out, "%12s  ", SIZE(each->count.bytes));
        put_name(out, each->name);
        put_kinds(out, ": ", &each->kinds, each->count.bytes);
    }
    if (unheld.blocks)
        put_unreached(out, findings);
    put_acquitted(out, findings);
    uint64_t rest = 0;
    for (size_t i = shown; i < findings->holders.count; i++)
        rest += findings->holders.items[i].count.bytes;
    if (rest)
        buffer_printf(out, "%12s  %s more root%s\n", SIZE(rest),
                      describe_count(findings->holders.count - shown).text,
                      findings->holders.count - shown == 1 ? "" : "s");
}

void describe_nameless_holders(struct buffer *out, const struct heap_findings *findings,
                               size_t most)
{
    size_t shown = count_shown_holders(findings, most);
    for (size_t i = 0; i < shown; i++) {
        const struct holder *holder = &findings->holders.items[i];
        if (holder->type == ROOT_GLOBAL && strstr(holder->name, "+0x")) {
            buffer_printf(out,
                          "%s is a global variable. A debug file gives its name: pass --debug-dir "
                          "or --debuginfod.\n",
                          holder->name);
            return;
        }
    }
}

/* ---- The census */

void describe_census(struct buffer *out, const struct heap_findings *findings)
{
    uint64_t whole = findings->total.bytes;
    VEC_EACH (kind, &findings->kinds) {
        size_t row = (size_t)(kind - findings->kinds.items);
        if (!is_shown(row, CENSUS_ROWS, kind->count.bytes, whole))
            break;
        buffer_printf(out, "%s%12s  ", row ? "" : "by kind\n", SIZE(kind->count.bytes));
        put_kind(out, kind);
        buffer_printf(out, "\n");
    }
    VEC_EACH (size, &findings->sizes) {
        size_t row = (size_t)(size - findings->sizes.items);
        if (!is_shown(row, CENSUS_ROWS, size->count.bytes, whole))
            break;
        buffer_printf(out, "%s%12s  %s of %s to %s\n", row ? "" : "by size\n",
                      SIZE(size->count.bytes), describe_blocks(size->count.blocks).text,
                      SIZE(size->up_to >> 1), SIZE(size->up_to));
    }
}

/* ---- Leaks */

static const char *name_at(const struct profile *profile, const struct profile_stack *stack,
                           size_t from_root)
{
    if (from_root >= stack->depth)
        return "";
    const struct profile_location *location =
        profile_location(profile, stack->locations[stack->depth - 1 - from_root]);
    return profile_string(profile, profile_function(profile, location->lines[0].function)->name);
}

/* The way to a leaked block is [unreachable], perhaps [doubtful], and then its container's head. */
static uint64_t unsuppressed_bytes(const struct profile *profile, const struct leak_group *group)
{
    uint64_t bytes = group->count.bytes;
    if (!profile->run.is_inspection || !profile->suppressions.count)
        return bytes;
    size_t type = profile_find_type(profile, LEAKED_SPACE);
    VEC_EACH (sample, &profile->samples) {
        if (!sample->is_suppressed)
            continue;
        bool is_doubtful = strcmp(name_at(profile, &sample->stack, 1), DOUBTFUL_NAME) == 0;
        if (is_doubtful == group->is_doubtful &&
            strcmp(name_at(profile, &sample->stack, 1 + is_doubtful), group->heads.name) == 0)
            bytes = minus_u64(bytes, (uint64_t)sample->values[type].value);
    }
    return bytes;
}

static void put_groups(struct buffer *out, const struct profile *profile,
                       const struct leak_findings *leaks, bool doubtful, size_t most)
{
    size_t count = 0;
    uint64_t rest = 0;
    VEC_EACH (group, &leaks->groups) {
        uint64_t bytes = group->is_doubtful == doubtful ? unsuppressed_bytes(profile, group) : 0;
        if (!bytes || count++ >= most) {
            rest += bytes;
            continue;
        }
        if (doubtful && count == 1)
            buffer_printf(out, "  doubtful, as only what looks like a stale pointer leads there\n");
        buffer_printf(out, "%12s  ", SIZE(bytes));
        put_kind(out, &group->heads);
        put_kinds(out, ", holding ", &group->members,
                  minus_u64(group->count.bytes, group->heads.count.bytes));
    }
    if (rest)
        buffer_printf(out, "%12s  %zu more kind%s\n", SIZE(rest), count - most,
                      count - most == 1 ? "" : "s");
}

void describe_leak_groups(struct buffer *out, const struct profile *profile,
                          const struct heap_findings *findings, size_t most)
{
    put_groups(out, profile, &findings->leaks, false, most);
    put_groups(out, profile, &findings->leaks, true, most);
}

/* A sentence that starts with a space, or "". The caller frees it. */
static char *describe_certainty(const struct process_info *process, bool has_leaks)
{
    const struct leak_findings *leaks = &process->findings->leaks;
    if (leaks->verdict == LEAKS_UNSETTLED)
        return xformat(" The check did not settle%s%s. Some of these leaks may be false.",
                       leaks->reason ? ": " : "", leaks->reason ? leaks->reason : "");
    if (leaks->verdict == LEAKS_LIKELY)
        return xstring(" That is likely, as the process was not paused; --pause makes it exact.");
    if (!has_leaks)
        return xstring("");
    if (leaks->doubtful.blocks)
        return xformat(" %s process stood still, but %s of that is doubtful.",
                       process->merged_count ? "Each" : "The",
                       leaks->doubtful.blocks == leaks->leaked.blocks ? "all" : "some");
    return xformat(" That is exact: %s process stood still.",
                   process->merged_count ? "each" : "the");
}

static char *describe_leaks_of(const struct profile *profile, const struct profile_process *process,
                               const char *whose)
{
    const struct process_info *info = &process->info;
    const char *gap = process_leaks_gap(info);
    if (!info->findings || !has_checked_leaks(info->findings))
        return xformat("Leaks in %s are undecided: %s.", whose, gap);
    size_t space = profile_find_type(profile, LEAKED_SPACE);
    double bytes = profile_unsuppressed(process, space).value;
    double blocks = profile_unsuppressed(process, profile_find_type(profile, LEAKED_OBJECTS)).value;
    char amount[96] = "nothing", suppressed[96] = "";
    if (blocks > 0)
        snprintf(amount, sizeof amount, "%s in %s", SIZE(bytes),
                 describe_blocks((uint64_t)blocks).text);
    if (process->totals[space].value > bytes)
        snprintf(suppressed, sizeof suppressed, ", besides %s that is suppressed",
                 SIZE(process->totals[space].value - bytes));
    char *certainty = gap && !blocks ? xstring("") : describe_certainty(info, blocks > 0);
    char *text =
        xformat("%s leaked %s%s%s.%s", whose, amount,
                gap ? " in the part of its heap that was read" : "", suppressed, certainty);
    free(certainty);
    return text;
}

char *describe_leaks(const struct profile *profile, const struct profile_process *process)
{
    char *whose = describe_process(profile, (int)(process - profile->processes.items));
    char *text = describe_leaks_of(profile, process, whose);
    free(whose);
    return text;
}

/* ---- Inferred sites */

void describe_inferred_sites(struct buffer *out, const struct profile *profile, size_t most)
{
    size_t count = 0;
    VEC_EACH (site, &profile->held_sites) {
        if (!site->inferred.blocks || count++ >= most)
            continue;
        if (count == 1)
            buffer_printf(out, "older blocks that look like those of a call site (inferred)\n");
        buffer_printf(out, "%12s  %s like those of %s\n", SIZE(site->inferred.bytes),
                      describe_blocks(site->inferred.blocks).text,
                      profile_string(profile, site->location));
    }
}
