#include "output/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct profile *profile_create(void)
{
    struct profile *profile = xzalloc(1, sizeof *profile);
    profile_add_string(profile, "");
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    VEC_EACH (location, &profile->locations)
        free(location->lines);
    VEC_EACH (sample, &profile->samples)
        free(sample->locations);
    VEC_EACH (process, &profile->facts.processes)
        free(process->crash_stack.locations);
    VEC_FREE(&profile->facts.processes);
    VEC_FREE(&profile->facts.verdicts);
    VEC_FREE(&profile->facts.timeline);
    VEC_FREE(&profile->facts.warnings);
    intern_clear(&profile->strings);
    intern_clear(&profile->functions);
    VEC_FREE(&profile->mappings);
    VEC_FREE(&profile->locations);
    VEC_FREE(&profile->samples);
    VEC_FREE(&profile->comments);
    free(profile);
}

/* The length of the first character, or 0 if it is a control or is not valid UTF-8. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = 2U + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= lowest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

string_id profile_add_string(struct profile *profile, const char *text)
{
    char *clean = xstring(text);
    for (char *at = clean; *at;) {
        size_t length = printable_length((const unsigned char *)at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    size_t id = intern_add(&profile->strings, clean, strlen(clean));
    free(clean);
    return (string_id)id;
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
    return (uint32_t)intern_add(&profile->functions, &function, sizeof function) + 1;
}

void profile_add_comment(struct profile *profile, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    VEC_PUSH(&profile->comments, profile_add_string(profile, text));
}
