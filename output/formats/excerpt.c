#include "output/formats/excerpt.h"

#include "output/printable.h"

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

char *excerpt_of_line(const char *text, size_t most)
{
    char *line = make_printable(xstring(text));
    size_t length = strlen(line);
    if (length <= most)
        return line;
    size_t head = most / 2, tail = length - most / 2;
    while (continues_character(line[head]))
        head--;
    while (continues_character(line[tail]))
        tail++;
    char *cut = xformat("%.*s...%s", (int)head, line, line + tail);
    free(line);
    return cut;
}

char *excerpt_of_lines(const struct buffer *lines, size_t most, size_t most_in_line)
{
    struct buffer out = {0};
    size_t left_out = 0;
    for (size_t at = 0, length; at < lines->count; at += length + 1) {
        const char *start = (const char *)lines->items + at;
        const char *end = memchr(start, '\n', lines->count - at);
        length = end ? (size_t)(end - start) : lines->count - at;
        if (out.count >= most) {
            left_out++;
            continue;
        }
        char *whole = xformat("%.*s", (int)length, start);
        char *line = excerpt_of_line(whole, most_in_line);
        buffer_printf(&out, "%s\n", line);
        free(line);
        free(whole);
    }
    if (left_out)
        buffer_printf(&out, "... and %zu more line%s\n", left_out, left_out == 1 ? "" : "s");
    return buffer_finish(&out);
}
