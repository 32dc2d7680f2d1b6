#include "hooks/custom.h"

#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "base/units.h"

#define MAX_ARGUMENTS 32
#define NEEDS_MANGLING "a C++ or Rust function needs its mangled name"

/* The N of ":KEY=N", where each part may have spaces around it; or -1. */
static int64_t value_of(const char *text, const char *key)
{
    text = units_skip_blanks(text + 1);
    if (strncasecmp(text, key, strlen(key)) != 0)
        return -1;
    text = units_skip_blanks(text + strlen(key));
    return *text == '=' ? number_parse(units_skip_blanks(text + 1), MAX_ARGUMENTS) : -1;
}

static int parse_argument(const char *text, enum role role, uint8_t *number, struct failure *why)
{
    const char *key = role == ROLE_FREE ? "ptr" : "size";
    *number = 1;
    if (!text[0])
        return 0;
    if (text[1] == ':')
        return remedy(why, fail(why, EINVAL, NEEDS_MANGLING), "nm lists it.");
    int64_t value = value_of(text, key);
    if (value < (role == ROLE_FREE))
        return remedy(why, fail(why, EINVAL, "'%.200s' does not name an argument", text),
                      "Write NAME:%s=N, where N counts the arguments from 1%s.", key,
                      role == ROLE_FREE ? "" : "; 0 counts only calls");
    *number = (uint8_t)value;
    return 0;
}

/* The length of the function's name, without the "()" of prose or the "@VERSION" of nm -D. */
static int name_length(const char *text)
{
    size_t length = strcspn(text, ":@");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return (int)(length > 2 && strncmp(text + length - 2, "()", 2) == 0 ? length - 2 : length);
}

static bool is_named(const struct signature *signature, const char *name)
{
    return strcmp(signature->name, name) == 0;
}

static bool is_mmap(const struct signature *signature)
{
    return is_named(signature, "mmap") || is_named(signature, "mmap64");
}

int custom_add(struct custom *custom, enum role role, const char *text, struct failure *why)
{
    int length = name_length(text);
    struct signature signature = {.spec.role = role, .essential = true, .is_custom = true};
    int result =
        parse_argument(strchrnul(text, ':'), role,
                       role == ROLE_FREE ? &signature.spec.block : &signature.spec.size, why);
    if (result < 0)
        return result;
    if (length == 0)
        return remedy(why, fail(why, EINVAL, "the function's name is missing"),
                      "Give it as nm shows it.");
    if (strncmp(text, "operator ", strlen("operator ")) == 0)
        return remedy(why, fail(why, EINVAL, NEEDS_MANGLING), "nm lists it.");
    /* Go's names may have brackets, and commas within those. */
    if (text[strcspn(text, ",[(")] == ',')
        return remedy(why, fail(why, EINVAL, "'%.200s' names several functions", text),
                      "Repeat the option for each.");
    signature.name = xformat("%.*s", length, text);
    if (role != ROLE_FREE && (is_mmap(&signature) || is_named(&signature, "mremap"))) {
        signature.spec.result = RESULT_MAPPING;
        signature.spec.size = strchr(text, ':') ? signature.spec.size : is_mmap(&signature) ? 2 : 3;
    }
    signature.spec.throws = strncmp(text, "_Zn", 3) == 0 && !strstr(signature.name, "nothrow");
    VEC_EACH (other, &custom->signatures) {
        if (strcmp(other->name, signature.name) == 0)
            result = remedy(why, fail(why, EINVAL, "%.200s is named twice", other->name),
                            "Name each function once.");
    }
    VEC_PUSH(&custom->signatures, signature);
    custom->allocates |= role != ROLE_FREE;
    custom->frees |= role == ROLE_FREE;
    custom->has_sizes |= signature.spec.size != 0;
    return result;
}

/* With both mmap and munmap, the blocks are ranges, which can be trimmed, replaced and moved. */
static void treat_mappings_as_ranges(struct custom *custom)
{
    bool maps = false, unmaps = false, remaps = false;
    VEC_EACH (signature, &custom->signatures) {
        maps |= is_mmap(signature) && signature->spec.size == 2;
        unmaps |= is_named(signature, "munmap") && signature->spec.block == 1;
    }
    if (!maps || !unmaps)
        return;
    VEC_EACH (signature, &custom->signatures) {
        if (is_mmap(signature) && signature->spec.size == 2)
            signature->spec.role = ROLE_MAP;
        if (is_named(signature, "munmap"))
            signature->spec.role = ROLE_UNMAP;
        if (is_named(signature, "mremap"))
            signature->spec = (struct call_spec){.role = ROLE_REMAP};
        remaps |= signature->spec.role == ROLE_REMAP;
    }
    if (!remaps)
        VEC_PUSH(&custom->signatures, {"mremap", .spec = {.role = ROLE_REMAP}});
}

int custom_finish(struct custom *custom, struct failure *why)
{
    if (custom->frees && !custom->allocates)
        return remedy(why, fail(why, EINVAL, "--free needs --alloc"),
                      "Name the function that makes what it releases.");
    VEC_EACH (signature, &custom->signatures)
        signature->spec.never_freed = !custom->frees;
    treat_mappings_as_ranges(custom);
    if (custom->allocates)
        VEC_PUSH(&custom->signatures, LOADER_SIGNATURE);
    return 0;
}

struct signatures custom_signatures(const struct custom *custom, bool with_mappings)
{
    if (custom->allocates)
        return (struct signatures){custom->signatures.items, custom->signatures.count};
    return with_mappings ? KNOWN_AND_MAPPING_SIGNATURES : KNOWN_SIGNATURES;
}

void custom_release(struct custom *custom)
{
    VEC_EACH (signature, &custom->signatures) {
        if (signature->is_custom)
            free((char *)signature->name);
    }
    VEC_FREE(&custom->signatures);
}
