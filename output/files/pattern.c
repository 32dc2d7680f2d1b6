#include "output/files/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"

int pattern_check(const char *pattern, struct failure *why)
{
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        if (!at[1] || !strchr("pnt%", at[1]))
            return remedy(
                why, fail(why, EINVAL, "'%.2s' has no meaning in '%s'", at, pattern),
                "Use %%p for the pid, %%n for the name, %%t for the time, %%%% for a %%.");
    }
    return 0;
}

/* Appends the process's name, with unsafe characters replaced by '_'. It cannot start with '.' or
 * '-', so it cannot be "..", hide the file or be taken for an option. */
static void append_name(struct buffer *path, const char *name)
{
    if (!*name)
        name = "_";
    for (const char *at = name; *at; at++) {
        bool harmless = (isascii(*at) && isalnum(*at)) || (at > name && strchr(".-+", *at));
        buffer_append(path, harmless ? at : "_", 1);
    }
}

static void append_value(struct buffer *path, char letter, const struct pattern_values *values)
{
    char text[32] = "%";
    if (letter == 'n') {
        append_name(path, values->name);
        return;
    }
    if (letter == 'p' && values->pid_use > 1)
        snprintf(text, sizeof text, "%d-%u", values->pid, values->pid_use);
    else if (letter == 'p')
        snprintf(text, sizeof text, "%d", values->pid);
    if (letter == 't') {
        struct tm utc;
        time_t seconds = clock_timespec(values->time).tv_sec;
        strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
    }
    buffer_append(path, text, strlen(text));
}

/* Where to insert the pid: before the file name's extensions. NULL if the pattern has a %p. */
static const char *pid_insertion_point(const char *pattern)
{
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        if (at[1] == 'p')
            return NULL;
    }
    const char *name = basename(pattern);
    return strchrnul(name + (name[0] == '.'), '.');
}

char *pattern_expand(const char *pattern, const struct pattern_values *values)
{
    struct buffer path = {0};
    const char *pid_at = values->pid_use ? pid_insertion_point(pattern) : NULL;
    for (const char *at = pattern;; at++) {
        if (pid_at && at == pid_at) {
            buffer_append(&path, ".", 1);
            append_value(&path, 'p', values);
        }
        if (*at == '%')
            append_value(&path, *++at, values);
        else
            buffer_append(&path, at, 1);
        if (!*at)
            return (char *)path.items;
    }
}
