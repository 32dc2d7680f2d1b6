#include "output/own_code.h"

#include <fnmatch.h>
#include <string.h>

#include "output/describe.h"

/* The lists are of shell patterns. */
static const char *const RUNTIME_MODULES[] = {
    "libc[.-]*",     "libpthread[.-]*", "libm[.-]*",    "librt[.-]*",     "libdl[.-]*",
    "ld-*",          "libstdc++.*",     "libc++*",      "libgcc_s*",      "libunwind*",
    "libjemalloc*",  "libtcmalloc*",    "libmimalloc*", "lib[almt]san.*", "libubsan.*",
    "libclang_rt.*", "libstd-*",        "libgomp.*",    "\\[vdso]",
};

/* What a static program has of its runtime, and what is inlined from the runtime's headers. C
 * reserves the names that start with two underscores. */
static const char *const RUNTIME_FUNCTIONS[] = {
    "__*",
    "_int_*",
    "_dl_*",
    "_IO_*",
    "_Unwind_*",
    "_start",
    "abort",
    "raise",
    "gsignal",
    "pthread_*",
    "futex_wait*",
    "lll_*",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "malloc_printerr",
    "tcache_*",
    "munmap_chunk",
    "unlink_chunk*",
    "malloc_consolidate",
    "mem[cms][emop][ptv]*",
    "std::*",
    "core::*",
    "alloc::*",
    "<std::*",
    "<core::*",
    "<alloc::*",
    "panic_abort::*",
    "rust_panic*",
    "rust_begin_unwind",
    "operator new*",
    "operator delete*",
    "runtime.*",
};

static const char *const RUNTIME_SOURCES[] = {"*/include/c++/*", "/usr/include/*/bits/*",
                                              "/rustc/*/library/*"};

static const char *const SYSTEM_LIBRARIES[] = {"/lib/*.so*", "/lib64/*.so*", "/usr/lib/*.so*",
                                               "/usr/lib64/*.so*"};

static bool matches_any(const char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    }
    return false;
}

#define MATCHES(patterns, text) matches_any(patterns, COUNT_OF(patterns), text)

struct call_facts {
    bool is_runtime, is_system_library, has_line;
    bool lacks_its_line; /* the rest of its module has lines, so it was linked in from a library */
};

static struct call_facts facts_of(const struct profile *profile, const struct profile_stack *stack,
                                  struct profile_call call)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    struct call_facts facts = {.is_runtime = location->is_synthetic ||
                                             (!location->mapping && !location->line_count)};
    if (location->line_count) {
        struct profile_line line = location->lines[call.line];
        const struct profile_function *function = profile_function(profile, line.function);
        facts.has_line = function->file && line.line;
        facts.is_runtime |= MATCHES(RUNTIME_FUNCTIONS, profile_string(profile, function->name)) ||
                            MATCHES(RUNTIME_SOURCES, profile_string(profile, function->file));
    }
    if (location->mapping) {
        const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
        const char *path = profile_string(profile, mapping->file);
        facts.is_runtime |= MATCHES(RUNTIME_MODULES, basename(path));
        facts.is_system_library = MATCHES(SYSTEM_LIBRARIES, path);
        facts.lacks_its_line = mapping->has_debug_info && !facts.has_line;
    }
    return facts;
}

struct profile_call own_code_find(const struct profile *profile, const struct profile_stack *stack,
                                  uint32_t first)
{
    struct profile_stack rest = *stack;
    rest.site = (struct profile_call){first < stack->depth ? first : 0, 0};
    struct profile_call innermost = rest.site; /* outside the runtime, if there is any such */
    bool has_left_runtime = false;
    STACK_EACH_CALL (call, profile, &rest) {
        struct call_facts facts = facts_of(profile, stack, call);
        if (facts.is_runtime)
            continue;
        innermost = has_left_runtime ? innermost : call;
        has_left_runtime = true;
        if (!facts.is_system_library && !facts.lacks_its_line)
            return facts.has_line ? call : innermost;
    }
    return innermost;
}

char *own_code_describe(const struct profile *profile, const struct profile_stack *stack,
                        uint32_t first)
{
    return describe_call(profile, stack, own_code_find(profile, stack, first));
}
