#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MOST_NOTES 40

void notes_add(struct notes *notes, const char *format, ...)
{
    char sentence[2048] = "there are more warnings than can be listed";
    va_list args;
    va_start(args, format);
    if (notes->count < MOST_NOTES)
        vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);
    VEC_EACH (known, notes) {
        if (strcmp(*known, sentence) == 0)
            return;
    }
    VEC_PUSH(notes, xstring(sentence));
}

void notes_release(struct notes *notes)
{
    VEC_EACH (sentence, notes)
        free(*sentence);
    VEC_FREE(notes);
}
