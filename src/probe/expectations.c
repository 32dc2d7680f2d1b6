#include "probe/expectations.h"

#include <errno.h>

static bool was_found(const struct probe *probe, const struct signature *signature)
{
    VEC_EACH (hook, &probe->hooks) {
        if (hook->signature == signature)
            return true;
    }
    return false;
}

static int check_custom(const struct probe *probe, struct failure *why)
{
    struct signatures signatures = probe->setup->signatures;
    for (const struct signature *each = signatures.items;
         each < signatures.items + signatures.count; each++) {
        if (each->is_custom && !was_found(probe, each))
            return remedy(
                why,
                fail(why, ENOENT, "none of its files defines a function %s of its own", each->name),
                "Check the name with nm; C++ and Rust need the mangled one. An inlined function or "
                "an IFUNC "
                "cannot be hooked, and a stripped one needs --debug-dir.");
    }
    return 0;
}

static bool has_readable_module(const struct probe *probe)
{
    VEC_EACH (module, &probe->loaded.modules) {
        if ((*module)->elf)
            return true;
    }
    return false;
}

int expectations_check_traceable(const struct probe *probe, struct failure *why)
{
    if (probe->is_sanitized)
        return remedy(why,
                      fail(why, ENOTSUP,
                           "it is built with a sanitizer, whose leak check fails under a tracer"),
                      "Profile a build without one.");
    if (probe->loaded.modules.count && !has_readable_module(probe))
        return fail(why, ENOTSUP, "none of its files can be read as 64-bit ELF");
    return 0;
}

int expectations_check(const struct probe *probe, bool may_load_more, struct failure *why)
{
    int result = expectations_check_traceable(probe, why);
    if (result < 0)
        return result;
    if (probe->setup->signatures.items[0].is_custom)
        return check_custom(probe, why);
    /* In the midst of an exec there is no auxiliary vector yet. */
    if (probe_has_allocator(probe) || (may_load_more && (!probe->entry || probe->loader_base)))
        return 0;
    if (probe->loaded.has_go)
        return remedy(why, fail(why, ENOENT, "it is a Go program with no C allocator"),
                      "Go has a heap profile of its own: import net/http/pprof, and fetch "
                      "/debug/pprof/heap.");
    return remedy(why, fail(why, ENOENT, "no allocator found: none of its files defines malloc"),
                  "A static program that is stripped needs its symbol table: give the directory of "
                  "its debug file, or of a copy that is not stripped, with --debug-dir. For "
                  "another allocator use --alloc.");
}
