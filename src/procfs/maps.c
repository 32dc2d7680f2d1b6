/* The file's text is parsed in place, and the mappings' paths point into it. */
#include "procfs/maps.h"

#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/number.h"
#include "procfs/file.h"

#define DELETED " (deleted)"
#define ESCAPED_NEWLINE "\\012"

/* Reads a number and the separator that must follow it, unless the line ends there. */
static bool take_field(char **at, int base, char separator, uint64_t *value)
{
    const char *end = *at;
    if (!number_take(&end, base, value) || (*end && *end != separator))
        return false;
    *at += end - *at + (*end != '\0');
    return true;
}

static bool take_permissions(char **at, struct mapping *mapping)
{
    const char *letters = *at;
    if (strcspn(letters, " ") != 4)
        return false;
    mapping->readable = letters[0] == 'r';
    mapping->writable = letters[1] == 'w';
    mapping->executable = letters[2] == 'x';
    mapping->shared = letters[3] == 's';
    *at += 4;
    return true;
}

/* The kernel escapes only newlines in these paths, not even backslashes. */
static void unescape_newlines(char *path)
{
    while ((path = strstr(path, ESCAPED_NEWLINE))) {
        const char *rest = path + strlen(ESCAPED_NEWLINE);
        *path++ = '\n';
        memmove(path, rest, strlen(rest) + 1);
    }
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
        return false;
    text[length - suffix_length] = '\0';
    return true;
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE      PATH". Returns the path, or NULL. */
static char *parse_line(char *at, struct mapping *mapping)
{
    uint64_t major_number, minor_number, inode;
    if (!take_field(&at, 16, '-', &mapping->range.start) ||
        !take_field(&at, 16, ' ', &mapping->range.end) || !take_permissions(&at, mapping) ||
        !take_field(&at, 16, ' ', &mapping->offset) || !take_field(&at, 16, ':', &major_number) ||
        !take_field(&at, 16, ' ', &minor_number) || !take_field(&at, 10, ' ', &inode))
        return NULL;
    mapping->device = makedev(major_number, minor_number);
    mapping->inode = inode;

    char *path = at + strspn(at, " ");
    unescape_newlines(path);
    return path;
}

/* The file is read a page at a time, so in a running process a mapping that has just grown or
 * merged can overlap earlier lines. The later line is the newer one. */
static void drop_from(struct maps *maps, uint64_t address)
{
    for (; maps->mappings.count > 0; maps->mappings.count--) {
        struct range *last = &maps->mappings.items[maps->mappings.count - 1].range;
        if (last->start < address) {
            last->end = min_u64(last->end, address);
            return;
        }
    }
}

void maps_add(struct maps *maps, struct mapping mapping, char *path)
{
    mapping.deleted = cut_suffix(path, DELETED);
    mapping.path = path;
    drop_from(maps, mapping.range.start);
    VEC_PUSH(&maps->mappings, mapping);
}

/* The list is replaced only once the new one is whole. If we crash meanwhile, the crash handler
 * would take code that is missing from it for unmapped, and leave the breakpoints in that. */
void maps_parse(char *text, struct maps *maps)
{
    struct maps old = *maps, parsed = {.text = text};
    for (char *line; (line = strsep(&text, "\n"));) {
        struct mapping mapping = {0};
        char *path = parse_line(line, &mapping);
        if (path)
            maps_add(&parsed, mapping, path);
    }
    *maps = parsed;
    maps_release(&old);
}

int maps_read(pid_t tid, struct maps *maps)
{
    char *text = procfs_read(NULL, "/proc/%d/maps", tid);
    if (!text)
        return errno == ENOENT ? -ESRCH : -errno;
    maps_parse(text, maps);
    return maps->mappings.count > 0 ? 0 : -ESRCH;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t low = 0, high = maps->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct mapping *mapping = &maps->mappings.items[middle];
        if (range_has(mapping->range, address))
            return mapping;
        if (address < mapping->range.start)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

range_list maps_ranges(const struct maps *maps)
{
    range_list ranges = {0};
    VEC_EACH (mapping, &maps->mappings)
        range_list_add(&ranges, mapping->range);
    range_list_sort(&ranges);
    return ranges;
}

void maps_release(struct maps *maps)
{
    VEC_FREE(&maps->mappings);
    free(maps->text);
    maps->text = NULL;
}

const struct mapping *maps_head_of(const struct maps *maps, const struct mapping *mapping)
{
    const struct mapping *head = mapping;
    while (head > maps->mappings.items && (head->offset != 0 || head->inode != mapping->inode))
        head--;
    return head;
}
