#include "output/printable.h"

#include "base/common.h"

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

char *make_printable(char *text)
{
    for (char *at = text; *at;) {
        size_t length = printable_length((const unsigned char *)at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return text;
}
