#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool number_take(const char **cursor, int base, uint64_t *value)
{
    if (!*cursor)
        return false;
    /* strtoull() alone would accept a sign, and would skip to the next line. */
    const char *start = *cursor + strspn(*cursor, " \t");
    if (!isxdigit((unsigned char)*start))
        return false;
    char *end;
    uint64_t number = strtoull(start, &end, base);
    if (end == start)
        return false;
    *cursor = end;
    *value = number;
    return true;
}

uint64_t number_at(const char *text, int base)
{
    uint64_t value = 0;
    number_take(&text, base, &value);
    return value;
}

int64_t number_parse(const char *text, int64_t limit)
{
    uint64_t value;
    bool is_number = isdigit((unsigned char)*text) && number_take(&text, 10, &value) && !*text;
    return is_number && value <= (uint64_t)limit ? (int64_t)value : -1;
}
