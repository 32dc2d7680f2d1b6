#include "report/suppressions.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"

#define LEAK_PREFIX "leak:"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"
#define LARGEST_FILE (1 << 20)
#define FILE_FORM "Write one leak:PATTERN on each line, such as leak:libfoo.so, or a # comment."

struct suppressions {
    VEC(struct suppression {
        char *pattern; /* as the user wrote it */
        regex_t *compiled;
    })
    all;
};

static int add(struct suppressions **suppressions, const char *pattern, const char *regex,
               struct failure *why)
{
    regex_t *compiled = xzalloc(1, sizeof *compiled);
    int error = regcomp(compiled, regex, REG_EXTENDED | REG_NOSUB);
    if (error) {
        char text[128];
        regerror(error, compiled, text, sizeof text);
        free(compiled);
        return fail(why, EINVAL, "'%.200s' is not a regular expression: %s", pattern, text);
    }
    if (!*suppressions)
        *suppressions = xzalloc(1, sizeof **suppressions);
    VEC_PUSH(&(*suppressions)->all, {xstring(pattern), compiled});
    return 0;
}

int suppressions_add_regex(struct suppressions **suppressions, const char *regex,
                           struct failure *why)
{
    int result = regex[0] ? add(suppressions, regex, regex, why)
                          : fail(why, EINVAL, "an empty pattern would suppress everything");
    return result < 0 ? remedy(why, result,
                               "Give a regular expression that matches part of a function, a "
                               "source file, a module or a holder, such as 'parse_.*|libfoo\\.so'.")
                      : 0;
}

/* In LeakSanitizer's patterns only '*', a first '^' and a last '$' are special. */
static char *regex_of(const char *pattern)
{
    struct buffer regex = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_anchor = (*at == '^' && at == pattern) || (*at == '$' && !at[1]);
        if (*at == '*')
            buffer_append(&regex, ".", 1);
        else if (!is_anchor && strchr("\\.+?()|[{^$", *at))
            buffer_append(&regex, "\\", 1);
        buffer_append(&regex, at, 1);
    }
    return buffer_finish(&regex);
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static int add_line(struct suppressions **suppressions, char *line, struct failure *why)
{
    if (!text_starts_with(line, LEAK_PREFIX)) {
        size_t type = strspn(line, "abcdefghijklmnopqrstuvwxyz_-");
        bool has_type = type > 0 && line[type] == ':' && line[type + 1] != ':';
        return remedy(why, fail(why, EINVAL, "'%.200s' does not start with " LEAK_PREFIX, line),
                      has_type ? "Move the lines for other sanitizers to a file of their own."
                               : FILE_FORM);
    }
    const char *pattern = trim(line + strlen(LEAK_PREFIX));
    if (!pattern[0])
        return remedy(why, fail(why, EINVAL, "there is no pattern after " LEAK_PREFIX), FILE_FORM);
    char *regex = regex_of(pattern);
    int result = add(suppressions, pattern, regex, why);
    free(regex);
    return result;
}

static int add_lines(struct suppressions **suppressions, const char *path, char *text,
                     struct failure *why)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    bool has_any = false;
    for (size_t number = 1; text; number++) {
        char *line = trim(strsep(&text, "\n"));
        if (!line[0] || line[0] == '#')
            continue;
        int result = add_line(suppressions, line, why);
        if (result < 0)
            return failure_wrap(why, result, "%.500s, line %zu", path, number);
        has_any = true;
    }
    return has_any ? 0
                   : remedy(why, fail(why, EINVAL, "%.500s has no suppressions", path), FILE_FORM);
}

/* `text` has room for LARGEST_FILE bytes and a NUL. The file may be a pipe. */
static int read_text(const char *path, char *text, struct failure *why)
{
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LARGEST_FILE, file) : 0;
    int result = 0;
    if (!file || ferror(file))
        result = remedy(why, fail_errno(why, "cannot read %.500s", path),
                        "Give a file of LeakSanitizer's leak:PATTERN lines.");
    else if (strlen(text) < size)
        result = remedy(why, fail(why, EINVAL, "%.500s is not text in UTF-8", path), FILE_FORM);
    else if (size == LARGEST_FILE)
        result = remedy(why, fail(why, EFBIG, "%.500s has 1 MiB or more", path),
                        "Use fewer patterns: a * matches any text.");
    if (file)
        fclose(file);
    return result;
}

int suppressions_add_file(struct suppressions **suppressions, const char *path, struct failure *why)
{
    char *text = xzalloc(LARGEST_FILE + 1, 1);
    int result = read_text(path, text, why);
    if (result == 0)
        result = add_lines(suppressions, path, text, why);
    free(text);
    return result;
}

void suppressions_destroy(struct suppressions *suppressions)
{
    if (!suppressions)
        return;
    VEC_EACH (suppression, &suppressions->all) {
        regfree(suppression->compiled);
        free(suppression->compiled);
        free(suppression->pattern);
    }
    VEC_FREE(&suppressions->all);
    free(suppressions);
}

size_t suppressions_count(const struct suppressions *suppressions)
{
    return suppressions ? suppressions->all.count : 0;
}

const char *suppressions_pattern(const struct suppressions *suppressions, size_t index)
{
    return suppressions->all.items[index].pattern;
}

bool suppressions_match(const struct suppressions *suppressions, size_t index, const char *name)
{
    return regexec(suppressions->all.items[index].compiled, name, 0, NULL, 0) == 0;
}
