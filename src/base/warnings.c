#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_WARNINGS 40

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    char sentence[2048] = "there are more warnings than can be listed";
    va_list args;
    va_start(args, format);
    if (warnings->count < MAX_WARNINGS)
        vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);
    VEC_EACH (known, warnings) {
        if (strcmp(*known, sentence) == 0)
            return;
    }
    VEC_PUSH(warnings, xstring(sentence));
}

void warnings_add_all(struct warnings *warnings, const struct warnings *more)
{
    VEC_EACH (sentence, more)
        warnings_add(warnings, "%s", *sentence);
}

void warnings_release(struct warnings *warnings)
{
    VEC_EACH (sentence, warnings)
        free(*sentence);
    VEC_FREE(warnings);
}
