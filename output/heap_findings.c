#include "output/heap_findings.h"

#include "output/printable.h"

struct heap_findings *heap_findings_create(void)
{
    struct heap_findings *findings = xzalloc(1, sizeof *findings);
    findings->owners = 1;
    return findings;
}

struct heap_findings *heap_findings_undecided(const char *reason)
{
    struct heap_findings *findings = heap_findings_create();
    findings->leaks.verdict = LEAKS_UNDECIDED;
    findings->leaks.reason = findings->no_holders_reason = heap_findings_name(findings, reason);
    return findings;
}

struct heap_findings *heap_findings_share(struct heap_findings *findings)
{
    if (findings)
        findings->owners++;
    return findings;
}

void heap_findings_release(struct heap_findings *findings)
{
    if (!findings || --findings->owners > 0)
        return;
    VEC_EACH (holder, &findings->holders)
        VEC_FREE(&holder->kinds);
    VEC_EACH (group, &findings->leaks.groups)
        VEC_FREE(&group->members);
    VEC_FREE(&findings->kinds);
    VEC_FREE(&findings->sizes);
    VEC_FREE(&findings->holders);
    VEC_FREE(&findings->paths);
    VEC_FREE(&findings->leaks.groups);
    VEC_FREE(&findings->samples);
    VEC_FREE(&findings->signatures);
    warnings_release(&findings->warnings);
    intern_clear(&findings->names);
    free(findings);
}

const char *heap_findings_name(struct heap_findings *findings, const char *text)
{
    char *clean = make_printable(xstring(text));
    const char *name = intern_text(&findings->names, clean, strlen(clean));
    free(clean);
    return name;
}

int holder_compare(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    int order = compare_u64(b->count.bytes, a->count.bytes);
    return order ? order : strcmp(a->name, b->name);
}
