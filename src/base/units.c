#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define NO_BREAK_SPACE "\u00a0"
#define COMMA_PROBLEM "its comma may be a decimal point or a separator"

typedef unsigned __int128 wide;

/* A decimal number, parsed into integers. strtod() would round, and accepts "nan", "1e3", "0x10"
 * and signs. */
struct decimal {
    wide whole; /* saturates just above INT64_MAX */
    uint64_t numerator, denominator;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

const char *units_skip_blanks(const char *text)
{
    for (;; text += strlen(NO_BREAK_SPACE)) {
        text += strspn(text, " \t\r\n");
        if (!text_starts_with(text, NO_BREAK_SPACE))
            return text;
    }
}

/* Whether the text starts with one of the separators, and then a group of three digits. */
static bool is_group(const char *text, const char *separators)
{
    return *text && strchr(separators, *text) && strspn(text + 1, "0123456789") == 3;
}

static bool scan_decimal(const char **cursor, const char *separators, struct decimal *number)
{
    const char *at = *cursor;
    *number = (struct decimal){.denominator = 1};
    for (; is_digit(*at); at += 1 + is_group(at + 1, separators)) {
        number->whole = number->whole * 10 + (unsigned)(*at - '0');
        if (number->whole > INT64_MAX)
            number->whole = (wide)INT64_MAX + 1;
    }
    if (at[0] == '.' && is_digit(at[1])) {
        for (at++; is_digit(*at); at++) {
            if (number->denominator > UINT64_MAX / 10)
                continue;
            number->numerator = number->numerator * 10 + (unsigned)(*at - '0');
            number->denominator *= 10;
        }
    }
    bool found = at != *cursor;
    *cursor = at;
    return found;
}

static wide scale(struct decimal number, uint64_t unit)
{
    wide fraction = (wide)number.numerator * unit + number.denominator / 2;
    return number.whole * unit + fraction / number.denominator;
}

static const char *why_no_number(const char *text)
{
    if (!*text)
        return "it is empty";
    return *text == '-' ? "it is negative" : "it does not start with a number";
}

/* Whether the first `length` bytes of the text are one of the words, in any case. Each word is
 * followed by a space. */
static bool is_one_of(const char *text, size_t length, const char *words)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1) {
        if ((size_t)(end - words) == length && strncasecmp(text, words, length) == 0)
            return true;
    }
    return false;
}

/* The length of the unit that the text starts with: all before a number or white space. */
static size_t unit_length(const char *text)
{
    size_t length = 0;
    while (!strchr("0123456789.", text[length]) &&
           units_skip_blanks(text + length) == text + length)
        length++;
    return length;
}

/* 0 if the suffix is no unit. */
static uint64_t size_unit(const char *suffix)
{
    static const char letters[] = "kmgt";
    size_t length = unit_length(suffix);
    if (*units_skip_blanks(suffix + length))
        return 0;
    if (length == 0 || is_one_of(suffix, length, "b byte bytes "))
        return 1;
    const char *letter = strchr(letters, tolower((unsigned char)*suffix));
    if (!letter || (length > 1 && !is_one_of(suffix + 1, length - 1, "b i ib ")))
        return 0;
    return UINT64_C(1024) << (10 * (letter - letters));
}

/* Gives what is wrong with the text, or NULL. */
static const char *scan_size(const char *text, uint64_t *bytes)
{
    struct decimal number;
    bool has_comma = strchr(text, ',');
    if (!scan_decimal(&text, "_,", &number))
        return why_no_number(text);
    uint64_t unit = size_unit(units_skip_blanks(text));
    /* Bytes are whole, so "1,024" is clear. "1,024M" is not. */
    if (*text == ',' || (unit > 1 && has_comma))
        return COMMA_PROBLEM;
    if (!unit)
        return "its unit is not B, K, M, G or T";
    if (unit == 1 && number.numerator)
        return "it is not a whole number of bytes";
    wide total = scale(number, unit);
    if (total > INT64_MAX)
        return "it is too large";
    *bytes = (uint64_t)total;
    return NULL;
}

int units_parse_size(const char *text, uint64_t *bytes, struct failure *why)
{
    const char *problem = scan_size(units_skip_blanks(text), bytes);
    if (!problem)
        return 0;
    return remedy(why, fail(why, EINVAL, "'%.200s' is not a size: %s", text, problem),
                  "Write it like 4096, 512K or 1.5M.");
}

/* 0 if there is no unit at the cursor. */
static uint64_t scan_time_unit(const char **cursor)
{
    static const struct {
        const char *names;
        uint64_t ns;
    } units[] = {
        {"w week weeks ", 7 * DAY},
        {"d day days ", DAY},
        {"h hr hrs hour hours ", HOUR},
        {"m min mins minute minutes ", MINUTE},
        {"s sec secs second seconds ", SECOND},
        {"ms msec msecs millisecond milliseconds ", MILLISECOND},
        {"us \u00b5s \u03bcs usec usecs microsecond microseconds ", MICROSECOND},
        {"ns nsec nsecs nanosecond nanoseconds ", 1},
    };
    size_t length = unit_length(*cursor);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (is_one_of(*cursor, length, units[i].names)) {
            *cursor = units_skip_blanks(*cursor + length);
            return units[i].ns;
        }
    }
    return 0;
}

/* Gives what is wrong with the text, or NULL. */
static const char *scan_duration(const char *text, uint64_t *ns)
{
    wide total = 0;
    uint64_t previous_unit = UINT64_MAX;
    do {
        bool first = previous_unit == UINT64_MAX;
        struct decimal number;
        if (!scan_decimal(&text, "_", &number))
            return first ? why_no_number(text) : "there is more after its last unit";
        if (*text == ',' || *text == ':')
            return *text == ',' ? COMMA_PROBLEM : "it has a colon in place of units";
        text = units_skip_blanks(text);
        uint64_t unit = first && !*text ? SECOND : scan_time_unit(&text);
        if (!unit)
            return "each number needs one of the units w, d, h, m, s, ms, us and ns";
        if (unit >= previous_unit)
            return "its units do not go from larger to smaller";
        previous_unit = unit;
        total += scale(number, unit);
    } while (*text);
    if (total > INT64_MAX)
        return "it is too long";
    *ns = (uint64_t)total;
    return NULL;
}

int units_parse_duration(const char *text, uint64_t *ns, struct failure *why)
{
    const char *problem = scan_duration(units_skip_blanks(text), ns);
    if (!problem)
        return 0;
    return remedy(why, fail(why, EINVAL, "'%.200s' is not a duration: %s", text, problem),
                  "Write it like 30s, 1m30s, 500ms, 1.5h or 2d.");
}

static struct units_text with_unit(double value, int decimals, const char *unit)
{
    struct units_text result;
    double shift = pow(10, decimals);
    snprintf(result.text, sizeof result.text, "%.10g%s", round(value * shift) / shift, unit);
    return result;
}

struct units_text units_size(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return with_unit(bytes, unit ? 1 : 0, units[unit]);
}

static void append_part(struct units_text *result, uint64_t count, const char *unit)
{
    size_t used = strlen(result->text);
    if (count)
        snprintf(result->text + used, sizeof result->text - used, "%" PRIu64 "%s", count, unit);
}

struct units_text units_duration(uint64_t ns)
{
    if (ns == 0)
        return with_unit(0, 0, "s");
    if (ns < MICROSECOND)
        return with_unit((double)ns, 0, "ns");
    if (ns < MILLISECOND)
        return with_unit((double)ns / MICROSECOND, 1, "us");
    if (ns < SECOND)
        return with_unit((double)ns / MILLISECOND, 1, "ms");
    if (ns < MINUTE)
        return with_unit((double)ns / SECOND, 2, "s");

    uint64_t seconds = ns / SECOND + (ns % SECOND >= SECOND / 2);
    struct units_text result = {""};
    append_part(&result, seconds / 3600, "h");
    append_part(&result, seconds / 60 % 60, "m");
    append_part(&result, seconds % 60, "s");
    return result;
}
