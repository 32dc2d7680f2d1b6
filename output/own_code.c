#include "output/own_code.h"

#include <fnmatch.h>
#include <string.h>

/* The lists are of shell patterns. */
static const char *const RUNTIME_MODULES[] = {
    "libc[.-]*",     "libpthread[.-]*", "libm[.-]*",    "librt[.-]*",     "libdl[.-]*",
    "ld-*",          "libstdc++.*",     "libc++*",      "libgcc_s*",      "libunwind*",
    "libjemalloc*",  "libtcmalloc*",    "libmimalloc*", "lib[almt]san.*", "libubsan.*",
    "libclang_rt.*", "libstd-*",        "libgomp.*",    "\\[vdso]",
};

/* What a program links in of its runtimes, or inlines from their headers. */
static const char *const RUNTIME_FUNCTIONS[] = {
    "_start",
    "_Unwind_*",
    "__cxa_*",
    "__cxxabiv1::*",
    "__gnu_cxx::*",
    "__gthread_*",
    "__[almt]san*",
    "__ubsan*",
    "__sanitizer*",
    "__interceptor_*",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "std::*",
    "operator new*",
    "operator delete*",
    "__rust*",
    "__rdl_*",
    "rust_panic*",
    "rust_begin_unwind",
    "runtime.*",
};

/* What a static program has of libc. C reserves most of these names, but programs use them too. */
static const char *const LIBC_FUNCTIONS[] = {
    "__*",
    "_int_*",
    "_dl_*",
    "_IO_*",
    "abort",
    "raise",
    "gsignal",
    "pthread_*",
    "futex_wait*",
    "lll_*",
    "cfree",
    "malloc_printerr",
    "tcache_*",
    "munmap_chunk",
    "unlink_chunk*",
    "malloc_consolidate",
    "mem[cms][emop][ptv]*",
};

/* Rust's library. In C++ these are anyone's namespaces. */
static const char *const RUST_FUNCTIONS[] = {"core::*",  "alloc::*",  "<std::*",
                                             "<core::*", "<alloc::*", "panic_abort::*"};

static const char *const RUNTIME_SOURCES[] = {"*/include/c++/*",    "/usr/include/*/bits/*",
                                              "/rustc/*/library/*", "/rust/deps/*",
                                              "*/jemalloc/src/*",   "*/jemalloc/include/*"};

static const char *const SHARED_LIBCS[] = {"libc[.-]*", "ld-musl-*"};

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

static bool has_shared_libc(const struct profile *profile, const struct profile_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t mapping = profile_location(profile, stack->locations[i])->mapping;
        if (mapping &&
            MATCHES(SHARED_LIBCS,
                    basename(profile_string(profile, profile_mapping(profile, mapping)->file))))
            return true;
    }
    return false;
}

static bool is_runtime_function(const char *name, const char *file, bool may_be_libc)
{
    return MATCHES(RUNTIME_FUNCTIONS, name) || MATCHES(RUNTIME_SOURCES, file) ||
           ((may_be_libc || !*file) && MATCHES(LIBC_FUNCTIONS, name)) ||
           ((!*file || fnmatch("*.rs", file, 0) == 0) && MATCHES(RUST_FUNCTIONS, name));
}

struct call_facts {
    bool is_runtime, is_system_library, has_line;
    bool lacks_its_line; /* the rest of its module has lines, so it was linked in from a library */
};

static struct call_facts facts_of(const struct profile *profile, const struct profile_stack *stack,
                                  struct profile_call call, bool may_be_libc)
{
    const struct profile_location *location =
        profile_location(profile, stack->locations[call.frame]);
    struct call_facts facts = {.is_runtime = location->is_synthetic ||
                                             (!location->mapping && !location->line_count)};
    if (location->line_count) {
        struct profile_line line = location->lines[call.line];
        const struct profile_function *function = profile_function(profile, line.function);
        facts.has_line = function->file && line.line;
        facts.is_runtime |=
            is_runtime_function(profile_string(profile, function->name),
                                profile_string(profile, function->file), may_be_libc);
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
    bool has_left_runtime = false, is_static = !has_shared_libc(profile, stack);
    STACK_EACH_CALL (call, profile, &rest) {
        struct call_facts facts = facts_of(profile, stack, call, is_static);
        if (facts.is_runtime)
            continue;
        innermost = has_left_runtime ? innermost : call;
        has_left_runtime = true;
        if (!facts.is_system_library && !facts.lacks_its_line)
            return facts.has_line ? call : innermost;
    }
    return innermost;
}
