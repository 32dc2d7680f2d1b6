#include "report/wrappers.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

static const char *const WRAPPERS[] = {
    /* allocators, and C's usual helpers */
    "(__libc_|__wrap_|__GI_|_)*(malloc|calloc|realloc|reallocarray)",
    "(__libc_|__wrap_|__GI_|_)*((posix_)?memalign|aligned_alloc|p?valloc)",
    "(je|_rjem|tc|mi|mi_t?heap)_u?(p?v|m|c|z|re|r|aligned_)alloc.*",
    "mi_(t?heap_)?(strn?dup|wcsdup|dupenv_s|new.*|alloc_new.*)",
    "(__GI_)?_*(v?asprintf(_internal|_chk)?|realpath(_stk)?|fopen(64|_internal)?)",
    "(__GI_)?_*(strn?dup|wcsdup|(IO_)?(getline|getdelim))",
    "(ruby_)?x(malloc|calloc|realloc|zalloc|strn?dup|memdup)2?",
    "z(try)?(malloc|calloc|realloc|strdup)(_num|_usable|_usable_internal)?",
    "g_(try_)?(malloc0?|realloc|strn?dup|memdup2?|slice_alloc0?)(_n)?",
    "CRYPTO_(malloc|zalloc|realloc|strn?dup|memdup)",
    "_?Py(Mem|Object)_(Raw)?(Malloc|Calloc|Realloc)",
    "sqlite3_?(Mem|Db)?([Mm]alloc|[Rr]ealloc)(64|Zero|Raw|RawNN)?",
    "ngx_(alloc|calloc|memalign)",
    /* what maps a thread's stack, and allocates its TLS */
    "(__GI_)?_*(pthread_create(_2_1)?|thrd_create|gthread_create|allocate_stack)(@.*)?",
    "(__GI_)?_*(dl_allocate_tls(_storage)?|allocate_dtv|m(map(64)?|remap))",
    /* C++, and Rust's std */
    "(.*::)?operator new(\\[])?",
    "(__size_returning|tcmalloc_size_returning_operator)_new.*",
    "(std|__gnu_cxx)::.*",
    /* Rust */
    "(__rustc(\\[[0-9a-f]+])?::)?__(rust|rdl|rg)_(alloc|realloc|alloc_zeroed)",
    "<*(alloc|core|std|hashbrown|(tikv_)?jemallocator|mimalloc)::.*",
    "<.* as (alloc::|core::alloc::).*",
    /* cgo */
    "_cgo_[0-9a-f]+_C2?func_.*",
    ".*\\._(C2?func_.*|cgo_cmalloc)",
    "runtime\\.(asm)?cgocall(\\.abi0)?",
};

/* A symbol in Rust's v0 mangling starts with the crate that defines the function. Its demangled
 * name may not, as in `<[u8]>::to_vec`, and libiberty cannot demangle all that rustc writes. */
static const char RUST_V0_LIBRARY[] =
    "^_R(I|N[A-Za-z]|[MX](s[0-9A-Za-z]*_)?)*C(s[0-9A-Za-z]*_)?"
    "(5alloc|4core|3std|9hashbrown|7___rustc|12jemallocator|17tikv_jemallocator|8mimalloc).*";

/* Functions from these source directories are wrappers too. Inlined library code often has only an
 * unqualified name, which the patterns above would miss. */
static const char *const WRAPPER_DIRECTORIES[] = {"/include/c++/", "/library/alloc/src/",
                                                  "/library/core/src/", "/library/std/src/"};

int wrappers_add(struct wrappers *wrappers, const char *pattern, struct failure *why)
{
    regex_t *compiled = xzalloc(1, sizeof *compiled);
    int error = regcomp(compiled, pattern, REG_EXTENDED);
    if (error == 0) {
        VEC_PUSH(&wrappers->patterns, {xstring(pattern), compiled});
        return 0;
    }
    char text[128];
    regerror(error, compiled, text, sizeof text);
    free(compiled);
    return remedy(why, fail(why, EINVAL, "'%.200s' is not a regular expression: %s", pattern, text),
                  "Give one that matches whole function names, such as 'pool_alloc|my_.*dup'.");
}

void wrappers_release(struct wrappers *wrappers)
{
    VEC_EACH (pattern, &wrappers->patterns) {
        regfree(pattern->compiled);
        free(pattern->compiled);
        free(pattern->text);
    }
    VEC_FREE(&wrappers->patterns);
}

/* Whether a pattern matches the whole name. POSIX returns the leftmost longest match, so it is
 * enough to check the bounds of that one. */
static bool matches(const struct wrappers *wrappers, const char *name)
{
    for (size_t i = 0; wrappers && i < wrappers->patterns.count; i++) {
        regmatch_t match;
        if (regexec(wrappers->patterns.items[i].compiled, name, 1, &match, 0) == 0 &&
            match.rm_so == 0 && !name[match.rm_eo])
            return true;
    }
    return false;
}

/* Returns an array that says, by function id, which functions are wrappers. */
static bool *mark_wrappers(const struct wrappers *own, const struct profile *profile)
{
    struct wrappers built_in = {0}, mangled = {0};
    struct failure why;
    for (size_t i = 0; i < COUNT_OF(WRAPPERS); i++) {
        char *anchored = xformat("^(%s)$", WRAPPERS[i]);
        if (wrappers_add(&built_in, anchored, &why) < 0)
            abort();
        free(anchored);
    }
    if (wrappers_add(&mangled, RUST_V0_LIBRARY, &why) < 0)
        abort();
    bool *marks = xzalloc(profile->functions.entries.count + 1, sizeof *marks);
    for (uint32_t id = 1; id <= profile->functions.entries.count; id++) {
        const struct profile_function *function = profile_function(profile, id);
        const char *name = profile_string(profile, function->name);
        for (size_t i = 0; i < COUNT_OF(WRAPPER_DIRECTORIES); i++)
            marks[id] |=
                strstr(profile_string(profile, function->file), WRAPPER_DIRECTORIES[i]) != NULL;
        marks[id] = marks[id] || matches(&built_in, name) || matches(own, name) ||
                    matches(&mangled, profile_string(profile, function->system_name));
    }
    wrappers_release(&built_in);
    wrappers_release(&mangled);
    return marks;
}

/* In a stripped program cgo's C stub has no name, so it is recognized by its caller. */
static bool is_nameless_stub(const struct profile *profile, const struct profile_stack *stack,
                             size_t frame)
{
    static const char CALLER[] = "runtime.asmcgocall";
    const struct profile_location *caller =
        frame + 1 < stack->depth ? profile_location(profile, stack->locations[frame + 1]) : NULL;
    return caller && caller->line_count &&
           text_starts_with(
               profile_string(profile, profile_function(profile, caller->lines[0].function)->name),
               CALLER);
}

/* Finds the call site: the innermost call that is not a wrapper, or the leaf if all of them are. */
static struct profile_call find_site(const struct profile *profile,
                                     const struct profile_stack *stack, const bool *is_wrapper,
                                     const struct wrappers *own)
{
    for (size_t frame = 0; frame < stack->depth; frame++) {
        const struct profile_location *location =
            profile_location(profile, stack->locations[frame]);
        size_t line = 0;
        while (line < location->line_count && is_wrapper[location->lines[line].function])
            line++;
        if (!location->line_count && location->mapping &&
            matches(own, basename(profile_string(
                             profile, profile_mapping(profile, location->mapping)->file))))
            continue;
        if (location->is_synthetic && frame > 0)
            break;
        if (line < location->line_count || (line == 0 && !is_nameless_stub(profile, stack, frame)))
            return (struct profile_call){(uint32_t)frame, (uint32_t)line};
    }
    return (struct profile_call){0};
}

enum {
    BELOW_A_SITE = 1,
    AT_OR_ABOVE_A_SITE = 2,
};

static void note_uses(const struct profile *profile, const struct profile_stack *stack,
                      uint8_t *uses)
{
    for (size_t frame = 0; frame < stack->depth; frame++) {
        const struct profile_location *location =
            profile_location(profile, stack->locations[frame]);
        for (size_t line = 0; line < location->line_count; line++) {
            bool below = frame < stack->site.frame ||
                         (frame == stack->site.frame && line < stack->site.line);
            uses[location->lines[line].function] |= below ? BELOW_A_SITE : AT_OR_ABOVE_A_SITE;
        }
    }
}

/* The length of the name without its parameter list, which is what pprof matches drop_frames
 * with. */
static size_t matched_length(const char *name)
{
    static const char *const NO_PARAMETERS[] = {"(anonymous namespace)", "operator()"};
    const char *at = name;
    while (*at) {
        size_t skip = *at != '(';
        for (size_t i = 0; i < COUNT_OF(NO_PARAMETERS); i++)
            skip = text_starts_with(at, NO_PARAMETERS[i]) ? strlen(NO_PARAMETERS[i]) : skip;
        if (!skip)
            break;
        at += skip;
    }
    return (size_t)(at - name);
}

static void append_escaped(struct buffer *pattern, const char *name)
{
    if (pattern->count)
        buffer_append(pattern, "|", 1);
    for (; *name; name++) {
        if (strchr("\\.+*?()|[]{}^$", *name))
            buffer_append(pattern, "\\", 1);
        buffer_append(pattern, name, 1);
    }
}

/* pprof drops the outermost frame that matches drop_frames, and all its callees. A pattern such as
 * std::.* would therefore hide everything that a std::thread runs. So drop_frames lists, by exact
 * name, the functions that appear only below call sites. */
void wrappers_set_drop_frames(struct profile *profile)
{
    uint8_t *uses = xzalloc(profile->functions.entries.count + 1, 1);
    VEC_EACH (sample, &profile->samples)
        note_uses(profile, &sample->stack, uses);
    struct intern names = {0};
    uint8_t *by_name = xzalloc(profile->functions.entries.count, 1);
    for (uint32_t id = 1; id <= profile->functions.entries.count; id++) {
        const char *name = profile_string(profile, profile_function(profile, id)->name);
        by_name[intern_add(&names, name, matched_length(name))] |= uses[id];
    }
    struct buffer pattern = {0};
    for (size_t i = 0; i < names.entries.count; i++) {
        if (by_name[i] == BELOW_A_SITE && names.entries.items[i].size)
            append_escaped(&pattern, names.entries.items[i].bytes);
    }
    buffer_append(&pattern, "", 1);
    profile->drop_frames = profile_add_string(profile, (const char *)pattern.items);
    VEC_FREE(&pattern);
    free(by_name);
    free(uses);
    intern_clear(&names);
}

void wrappers_apply(const struct wrappers *own, struct profile *profile)
{
    bool *is_wrapper = mark_wrappers(own, profile);
    VEC_EACH (sample, &profile->samples)
        sample->stack.site = find_site(profile, &sample->stack, is_wrapper, own);
    free(is_wrapper);
    wrappers_set_drop_frames(profile);
    profile->skip_patterns.count = 0;
    for (size_t i = 0; own && i < own->patterns.count; i++)
        VEC_PUSH(&profile->skip_patterns, profile_add_string(profile, own->patterns.items[i].text));
}
