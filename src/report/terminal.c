#include "report/terminal.h"

#include "base/log.h"

#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

void terminal_print(summary_part *part, const struct profile *profile)
{
    summary_lines lines = {0};
    part(&lines, profile);
    VEC_EACH (line, &lines) {
        if (line->kind == LINE_WARNING)
            log_warning("%s", line->text);
        else
            log_line(line->kind == LINE_FAILURE ? LOG_QUIET : LOG_NORMAL, "%s", line->text);
    }
    summary_lines_release(&lines);
}

static char *shell_quote(const char *word)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";
    if (!word[strspn(word, plain)])
        return xstring(word);
    struct buffer quoted = {0};
    buffer_append(&quoted, "'", 1);
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            buffer_append(&quoted, "'\\''", 4);
        else
            buffer_append(&quoted, at, 1);
    }
    buffer_append(&quoted, "'", 1);
    return buffer_finish(&quoted);
}

void terminal_print_file(const char *path, bool with_command)
{
    if (!with_command) {
        say("Wrote %s.", path);
        return;
    }
    /* pprof would take these for an option, or for a server's address. */
    bool ambiguous = path[0] == '-' || path[strcspn(path, ":/")] == ':';
    char *argument = xformat("%s%s", ambiguous ? "./" : "", path);
    char *quoted = shell_quote(argument);
    say("Wrote %s. Open it with:", path);
    say("  cmemprof-attach report %s", quoted);
    say("  go tool pprof %s", quoted);
    free(quoted);
    free(argument);
}
