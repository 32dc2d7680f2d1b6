#include "probe/thread_label.h"

#include <ctype.h>
#include <string.h>

#include "output/printable.h"

#define DIGITS "0123456789"
#define SEPARATORS " #-./:_"

/* A shorter word with a number is mostly a name of its own: s3, ec2, lz4, x264. */
#define SHORTEST_STEM 3

/* Fewer hexadecimal digits may be a word: e2e, ec2, c2c. */
#define SHORTEST_ID 6

/* Words whose number is a version or a width, and counts no threads. */
static const char *const VERSIONED[] = {"aes", "base",   "crc", "http",   "ipv", "lua", "perl",
                                        "php", "python", "sha", "sqlite", "ssl", "tls", "utf"};

static bool is_alphanumeric(char c)
{
    return isascii(c) && isalnum(c);
}

/* Letters and digits, with any dots between two digits. */
static size_t word_length(const char *word)
{
    size_t length = 0;
    while (is_alphanumeric(word[length]) ||
           (length && word[length] == '.' && isdigit((unsigned char)word[length - 1]) &&
            isdigit((unsigned char)word[length + 1])))
        length++;
    return length;
}

static bool is_hexadecimal_id(const char *word, size_t length)
{
    size_t prefix = length > 2 && strncmp(word, "0x", 2) == 0 ? 2 : 0;
    return strspn(word + prefix, DIGITS "abcdefABCDEF") == length - prefix &&
           (prefix || (length >= SHORTEST_ID && strcspn(word, DIGITS) < length));
}

static bool is_versioned(const char *word, size_t stem)
{
    for (size_t i = 0; i < COUNT_OF(VERSIONED); i++) {
        if (strlen(VERSIONED[i]) == stem && strncasecmp(word, VERSIONED[i], stem) == 0)
            return true;
    }
    return false;
}

/* How much of the word is kept. The rest, if any, is the thread's number. */
static size_t kept_length(const char *word, size_t length, bool is_of_program)
{
    size_t stem = length;
    while (stem > 0 && strchr(DIGITS ".", word[stem - 1]))
        stem--;
    if (is_of_program)
        return stem || memchr(word, '.', length) ? length : 0;
    if (!stem || is_hexadecimal_id(word, length))
        return 0;
    return stem < SHORTEST_STEM || is_versioned(word, stem) ? length : stem;
}

struct thread_name thread_label(struct thread_name name, bool is_of_program)
{
    struct thread_name label = {0};
    size_t size = 0, name_length = strlen(name.text);
    for (const char *at = name.text; *at;) {
        size_t length = word_length(at);
        if (!length) {
            label.text[size++] = *at++;
            continue;
        }
        size_t kept = kept_length(at, length, is_of_program);
        memcpy(label.text + size, at, kept);
        size += kept;
        if (kept < length)
            label.text[size++] = '*';
        at += length;
    }
    /* The kernel has cut the last number off "pool-10-thread-1", but not off "pool-9-thread-1". */
    if (name_length == THREAD_NAME_MAX && strchr(SEPARATORS, name.text[name_length - 1]) &&
        strchr(label.text, '*'))
        label.text[size] = '*';
    make_printable(label.text);
    return label;
}
