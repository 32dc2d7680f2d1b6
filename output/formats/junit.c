/* JUnit XML, as CI servers read it: one suite, with a case for each check. */
#include "base/clock.h"
#include "output/formats/checks.h"
#include "output/formats/excerpt.h"
#include "output/formats/formats.h"

#define SUITE "cmemprof-attach"

/* libxml2 refuses a text of over 10 MB, and CI servers limit the whole file. */
#define MOST_IN_LINE 1000
#define MOST_IN_TEXT (64 << 10)
#define CASES_WITH_DETAILS 100

/* Frees the excerpt. It is valid UTF-8, but may contain U+FFFE and U+FFFF, which XML forbids. */
static void put_escaped(struct buffer *out, char *excerpt)
{
    for (const char *at = excerpt; *at; at++) {
        if (strchr("<>&\"", *at)) {
            buffer_printf(out, "&#%d;", *at);
        } else if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            buffer_append(out, "?", 1);
            at += 2;
        } else {
            buffer_append(out, at, 1);
        }
    }
    free(excerpt);
}

static void put_attribute(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, " %s=\"", name);
    put_escaped(out, excerpt_of_line(value, 2 * MOST_IN_LINE));
    buffer_printf(out, "\"");
}

/* Releases the lines. */
static void put_lines(struct buffer *out, struct buffer *lines)
{
    put_escaped(out, excerpt_of_lines(lines, MOST_IN_TEXT, MOST_IN_LINE));
    VEC_FREE(lines);
}

/* A name has no pid, so that a server can follow a case from one run to the next. Servers merge
 * cases of one name, so `names` counts them, and a repeat gets a number. */
struct case_names {
    struct intern texts;
    VEC(unsigned) uses;
};

static void put_name(struct buffer *out, const struct check *check, struct case_names *names)
{
    char *command =
        excerpt_of_line(check->process ? check->process->info.command : "", MOST_IN_LINE);
    char *name = xformat("%s%s%s", check->limit ? check->limit : check->kind,
                         check->process ? ": " : "", command);
    size_t index = intern_add(&names->texts, name, strlen(name));
    if (index == names->uses.count)
        VEC_PUSH(&names->uses, 0);
    unsigned use = ++names->uses.items[index];
    char *numbered = use > 1 ? xformat("%s (%u)", name, use) : xstring(name);
    put_attribute(out, "name", numbered);
    free(numbered);
    free(name);
    free(command);
}

static void put_case(struct buffer *out, const struct profile *profile, const struct check *check,
                     struct case_names *names, bool with_details)
{
    static const char *const ELEMENTS[] = {
        [CHECK_FAILED] = "failure",
        [CHECK_UNDECIDED] = "skipped",
        [CHECK_PASSED] = "system-out",
    };
    buffer_printf(out, "    <testcase classname=\"" SUITE ".%s\"", check->kind);
    put_name(out, check, names);
    buffer_printf(out, " time=\"0\">\n      <%s", ELEMENTS[check->result]);
    char *message =
        xformat("%s%s", check->result == CHECK_UNDECIDED ? "undecided: " : "", check->message);
    if (check->result == CHECK_FAILED)
        put_attribute(out, "type", check->kind);
    if (check->result != CHECK_PASSED)
        put_attribute(out, "message", message);
    buffer_printf(out, ">");

    /* Some servers show only the text, and not the message. */
    struct buffer text = {0};
    buffer_printf(&text, "%s\n", message);
    if (with_details)
        check_put_details(&text, profile, check, false);
    put_lines(out, &text);
    buffer_printf(out, "</%s>\n    </testcase>\n", ELEMENTS[check->result]);
    free(message);
}

/* Some servers take a file without a case for an error. */
static void put_placeholder(struct buffer *out)
{
    buffer_printf(out,
                  "    <testcase classname=\"" SUITE ".budget\" name=\"no budget\" time=\"0\">\n"
                  "      <skipped message=\"no budget was set\"/>\n"
                  "    </testcase>\n");
}

static void put_counts(struct buffer *out, const struct profile *profile, const check_list *checks)
{
    size_t placeholders = checks->count == 0;
    buffer_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\"",
                  checks->count + placeholders, checks_count(checks, CHECK_FAILED),
                  checks_count(checks, CHECK_UNDECIDED) + placeholders,
                  (double)profile->run.duration / SECOND);
}

int junit_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    check_list checks = checks_collect(profile);
    buffer_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    put_counts(out, profile, &checks);
    buffer_printf(out, ">\n  <testsuite name=\"" SUITE "\"");
    put_counts(out, profile, &checks);
    buffer_printf(out, ">\n");

    struct case_names names = {0};
    for (size_t i = 0; i < checks.count; i++)
        put_case(out, profile, &checks.items[i], &names, i < CASES_WITH_DETAILS);
    if (checks.count == 0)
        put_placeholder(out);
    intern_clear(&names.texts);
    VEC_FREE(&names.uses);
    checks_release(&checks);

    struct buffer report = {0};
    int result = text_encode(profile, &report, why);
    buffer_printf(out, "    <system-out>");
    put_lines(out, &report);
    buffer_printf(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
    return result;
}
