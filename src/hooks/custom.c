#include "hooks/custom.h"

#include <errno.h>
#include <string.h>

#include "base/number.h"

#define MAX_ARGUMENTS 32

static int parse_argument(const char *text, enum role role, uint8_t *number, struct failure *why)
{
    const char *key = role == ROLE_FREE ? ":ptr=" : ":size=";
    *number = 1;
    if (!text[0])
        return 0;
    const char *digits = strncmp(text, key, strlen(key)) == 0 ? text + strlen(key) : "";
    int64_t value = number_parse(digits, MAX_ARGUMENTS);
    if (text[1] == ':')
        return remedy(why, fail(why, EINVAL, "a C++ or Rust function needs its mangled name"),
                      "nm lists it.");
    if (value < (role == ROLE_FREE))
        return remedy(why, fail(why, EINVAL, "'%.200s' does not name an argument", text),
                      "Write NAME%sN, where N counts the arguments from 1%s.", key,
                      role == ROLE_FREE ? "" : "; 0 counts only calls");
    *number = (uint8_t)value;
    return 0;
}

int custom_add(struct custom *custom, enum role role, const char *text, struct failure *why)
{
    int length = (int)strcspn(text, ":");
    struct signature signature = {.spec.role = role, .essential = true, .is_custom = true};
    int result = parse_argument(
        text + length, role, role == ROLE_FREE ? &signature.spec.block : &signature.spec.size, why);
    if (result < 0)
        return result;
    if (length == 0)
        return fail(why, EINVAL, "the function's name is missing");
    signature.name = xformat("%.*s", length, text);
    signature.spec.throws = strncmp(text, "_Zn", 3) == 0 && !strstr(signature.name, "nothrow");
    VEC_EACH (other, &custom->signatures) {
        if (strcmp(other->name, signature.name) == 0)
            result = fail(why, EINVAL, "%.200s is named twice", other->name);
    }
    VEC_PUSH(&custom->signatures, signature);
    custom->allocates |= role != ROLE_FREE;
    custom->frees |= role == ROLE_FREE;
    custom->has_sizes |= signature.spec.size != 0;
    return result;
}

int custom_finish(struct custom *custom, struct failure *why)
{
    if (custom->frees && !custom->allocates)
        return remedy(why, fail(why, EINVAL, "--free needs --alloc"),
                      "Name the function that makes what it releases.");
    VEC_EACH (signature, &custom->signatures)
        signature->spec.never_freed = !custom->frees;
    if (custom->allocates)
        VEC_PUSH(&custom->signatures, LOADER_SIGNATURE);
    return 0;
}

struct signatures custom_signatures(const struct custom *custom)
{
    return custom->allocates
               ? (struct signatures){custom->signatures.items, custom->signatures.count}
               : KNOWN_SIGNATURES;
}

void custom_release(struct custom *custom)
{
    VEC_EACH (signature, &custom->signatures) {
        if (signature->is_custom)
            free((char *)signature->name);
    }
    VEC_FREE(&custom->signatures);
}
