#include "cli/typed.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"

char *typed_trim(const char *text)
{
    const char *start = units_skip_blanks(text), *end = start;
    for (const char *at = start; *at; at = units_skip_blanks(end))
        end = at + 1;
    return xformat("%.*s", (int)(end - start), start);
}

char *typed_sample_type(const char *text)
{
    size_t length = strcspn(text, "=");
    char *padded = xformat("%.*s", (int)length, text), *name = typed_trim(padded);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    char *result = xformat("%s%s", name, text + length);
    free(padded);
    free(name);
    return result;
}

char *typed_endpoint(const char *text)
{
    static const char SCHEME[] = "http://";
    if (strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
        return xstring(text);
    text += strlen(SCHEME);
    return xformat("%.*s", (int)strcspn(text, "/"), text);
}
