#include "output/files/destination.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/files/file.h"
#include "output/files/home.h"
#include "output/formats/formats.h"

struct format {
    const char *name, *extension;
    encoder *encode;
    bool binary;
    const char *alias; /* another spelling of the name and the extension, or NULL */
};

/* The first is the default. */
static const struct format FORMATS[] = {
    {"pprof", "pb.gz", pprof_encode, true, NULL},
    {"folded", "folded", folded_encode, false, NULL},
    {"svg", "svg", svg_encode, false, NULL},
    {"html", "html", html_encode, false, "htm"},
    {"txt", "txt", text_encode, false, "text"},
    {"json", "json", json_encode, false, NULL},
    {"md", "md", markdown_encode, false, "markdown"},
    {"junit", "xml", junit_encode, false, NULL},
};

struct destination {
    const struct format *format;
    char *pattern;
};

static bool is_word(const char *text, size_t length, const char *word)
{
    return word && strlen(word) == length && strncasecmp(text, word, length) == 0;
}

/* Chooses the format by a "FORMAT:" prefix, which it skips in `*text`, or else by the extension. */
static const struct format *choose_format(const char **text)
{
    const struct format *end = FORMATS + COUNT_OF(FORMATS);
    size_t length = strcspn(*text, ":");
    for (const struct format *format = FORMATS; (*text)[length] && format < end; format++) {
        if (is_word(*text, length, format->name) || is_word(*text, length, format->alias)) {
            *text += length + 1;
            return format;
        }
    }
    const char *dot = strrchr(*text, '.');
    for (const struct format *format = FORMATS; dot && format < end; format++) {
        length = strlen(dot + 1);
        if (is_word(dot + 1, length, format->extension) || is_word(dot + 1, length, format->alias))
            return format;
    }
    return &FORMATS[0];
}

/* Expands "~/", and doubles each '%' of the home directory. */
static char *pattern_of(const char *text)
{
    const char *home = home_of_tilde(text);
    if (!home)
        return xstring(text);
    struct buffer pattern = {0};
    for (; *home; home++)
        buffer_append(&pattern, *home == '%' ? "%%" : home, *home == '%' ? 2 : 1);
    buffer_append(&pattern, text + 1, strlen(text));
    return (char *)pattern.items;
}

int destination_parse(const char *text, struct destination **destination, struct failure *why)
{
    const struct format *format = choose_format(&text);
    if (!*text)
        return remedy(why, fail(why, EINVAL, "the file name is empty"),
                      "Give one such as heap.pb.gz, or - for stdout.");
    int result = pattern_check(text, why);
    if (result < 0)
        return result;

    /* Reopening /dev/stdout fails if it is a socket, and loses the offset if it is a file. */
    if (strcmp(text, "/dev/stdout") == 0)
        text = FILE_STDOUT;
    *destination = xcopy(&(struct destination){format, pattern_of(text)}, sizeof **destination);
    return 0;
}

int destination_check(struct destination *destination, pid_t pid, const char *name,
                      struct failure *why)
{
    struct pattern_values values = {pid, name, .time = clock_read(CLOCK_REALTIME)};
    char *path = pattern_expand(destination->pattern, &values);
    int result = file_check(path, why);
    if (result < 0) {
        remedy(why, result, "Give -o a file in a directory that exists and that you can write to.");
    } else if (destination->format->binary && file_is_terminal(path)) {
        result = remedy(why, fail(why, EINVAL, "will not write a binary profile to a terminal"),
                        "Redirect the output, or give -o a file name.");
    }
    free(path);
    return result;
}

bool destination_replaces(const struct destination *destination, pid_t pid, const char *name,
                          const char *file)
{
    struct pattern_values values = {pid, name, .time = clock_read(CLOCK_REALTIME)};
    char *path = pattern_expand(destination->pattern, &values);
    struct stat written, other;
    bool is_same = strcmp(path, FILE_STDOUT) != 0 && stat(path, &written) == 0 &&
                   stat(file, &other) == 0 && S_ISREG(other.st_mode) &&
                   written.st_dev == other.st_dev && written.st_ino == other.st_ino;
    free(path);
    return is_same;
}

static char *rescue(const struct format *format, const struct pattern_values *values,
                    const struct buffer *contents, struct failure *why)
{
    char *stem = pattern_expand("cmemprof.%n.%p", values);
    char *path = file_rescue(stem, format->extension, contents);
    free(stem);
    if (path)
        remedy(why, 0, "The profile was saved as %s instead.", path);
    else
        remedy(why, 0, "No temporary directory could take the profile either.");
    return path;
}

int destination_write(const struct destination *destination, const struct profile *profile,
                      const struct pattern_values *values, bool is_last, char **saved,
                      struct failure *why)
{
    *saved = NULL;
    char *path = pattern_expand(destination->pattern, values);
    struct buffer contents = {0};
    bool wanted = is_last || file_is_replaceable(path);
    int result = wanted ? destination->format->encode(profile, &contents, why) : 0;
    if (wanted && result == 0) {
        result = file_write(path, &contents, why);
        if (result < 0 && is_last)
            *saved = rescue(destination->format, values, &contents, why);
        else if (result == 0 && file_is_regular(path))
            *saved = xstring(path);
    }
    free(path);
    VEC_FREE(&contents);
    return result;
}

bool destination_is_pprof(const struct destination *destination)
{
    return destination->format == &FORMATS[0];
}

bool destination_is_stream(const struct destination *destination)
{
    return !file_is_replaceable(destination->pattern);
}

bool destination_is_stdout(const struct destination *destination)
{
    struct stat named, out;
    return strcmp(destination->pattern, FILE_STDOUT) == 0 ||
           (stat(destination->pattern, &named) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
            named.st_dev == out.st_dev && named.st_ino == out.st_ino && !S_ISCHR(out.st_mode));
}

void destination_destroy(struct destination *destination)
{
    if (!destination)
        return;
    free(destination->pattern);
    free(destination);
}
