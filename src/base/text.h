/* The starts of strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The rest of the text, or NULL if it has another start. */
static inline const char *text_after(const char *text, const char *start)
{
    return text_starts_with(text, start) ? text + strlen(start) : NULL;
}
