#include "output/site_names.h"

#include <regex.h>

#include "output/describe.h"

/* A function is taken to allocate for others if this many functions call it, for blocks of this
 * many size classes. A constructor has many callers too, but one size. */
#define LEAST_CALLERS 3
#define LEAST_SIZES 3

/* Further out, every function has many callers and sizes: so many layers are passed for that. */
#define MOST_SHARED_LAYERS 3

/* An allocator's exported function is looked for behind so many frames that have no name. */
#define MOST_INNER_FRAMES 6

enum name_kind {
    NAME_UNJUDGED,
    NAME_PLAIN,
    NAME_OF_ALLOCATOR, /* by its words, it hands out memory or threads */
    NAME_OF_START,     /* it is at the root of every stack */
    NAME_OF_LIBRARY,   /* in a perf map, a function that comes with the runtime */
    NAME_OF_SCRIPT,    /* in a perf map, a function of the program and no stub of the runtime */
    NAME_KINDS,
};

static const char *const PATTERNS[NAME_KINDS] = {
    [NAME_OF_ALLOCATOR] = "alloc|arena|memalign|(str|mem)n?dup|mmap|mremap|"
                          "(commit|reserve|map)_memory|virtual_?(memory|space)|"
                          "create_?thread|thread_?create",
    [NAME_OF_START] = "^(_start(_c)?|_*libc_start_.*|start_thread|(__GI_)?_*clone3?)$",
    [NAME_OF_LIBRARY] = " node:|:<frozen | (javax?|jdk|sun)\\.[^ ]+\\(",
    [NAME_OF_SCRIPT] = "^(py::|(JS|LazyCompile|Function|InterpretedFunction|Script|Eval):)|"
                       "[[:alnum:]]\\.[^ ]+\\(",
};

struct judge {
    const struct profile *profile;
    regex_t patterns[NAME_KINDS];
    uint8_t *kinds; /* by function id */
};

/* One sample's way outward from its call site. */
struct climb {
    const struct profile_sample *sample;
    struct profile_call wrapper; /* the outermost call within the allocator, if `asker` is beyond */
    struct profile_call asker;   /* the first call outside the allocator */
    bool is_settled;
};

static const struct profile_location *
location_at(const struct judge *judge, const struct profile_stack *stack, struct profile_call call)
{
    return profile_location(judge->profile, stack->locations[call.frame]);
}

static bool is_same_call(struct profile_call a, struct profile_call b)
{
    return a.frame == b.frame && a.line == b.line;
}

static bool matches(const struct judge *judge, enum name_kind kind, const char *name)
{
    return regexec(&judge->patterns[kind], name, 0, NULL, 0) == 0;
}

/* NAME_UNJUDGED for a call that has no name. */
static enum name_kind kind_of(struct judge *judge, const struct profile_stack *stack,
                              struct profile_call call)
{
    const struct profile_location *location = location_at(judge, stack, call);
    if (!location->line_count)
        return NAME_UNJUDGED;
    uint32_t id = location->lines[call.line].function;
    if (judge->kinds[id] != NAME_UNJUDGED)
        return judge->kinds[id];
    const char *name = profile_string(judge->profile, profile_function(judge->profile, id)->name);
    bool is_generated = !location->mapping;
    enum name_kind kind = is_generated ? NAME_OF_LIBRARY : NAME_OF_ALLOCATOR,
                   end = is_generated ? NAME_KINDS : NAME_OF_LIBRARY;
    while (kind < end && !matches(judge, kind, name))
        kind++;
    return judge->kinds[id] = kind < end && !location->is_synthetic ? kind : NAME_PLAIN;
}

/* Moves to the caller, unless that is the start of the thread, or generated code: there one
 * function has many addresses, which would split a site. */
static bool step_out(struct judge *judge, const struct profile_stack *stack,
                     struct profile_call *call)
{
    struct profile_call caller = profile_caller(judge->profile, stack, *call);
    if (caller.frame >= stack->depth || !location_at(judge, stack, caller)->mapping ||
        kind_of(judge, stack, caller) == NAME_OF_START)
        return false;
    *call = caller;
    return true;
}

/* Moves out to the first call that has a name, within `most` steps. */
static bool find_named(struct judge *judge, const struct profile_stack *stack,
                       struct profile_call *call, size_t most)
{
    for (size_t steps = 0; kind_of(judge, stack, *call) == NAME_UNJUDGED; steps++) {
        if (steps == most || !step_out(judge, stack, call))
            return false;
    }
    return true;
}

/* Takes `wrapper` and its callees for the allocator. */
static bool pass(struct judge *judge, struct climb *climb, struct profile_call wrapper)
{
    struct profile_call caller = wrapper;
    if (!step_out(judge, &climb->sample->stack, &caller))
        return false;
    climb->wrapper = wrapper;
    climb->asker = caller;
    return true;
}

static void pass_allocators(struct judge *judge, struct climb *climb)
{
    const struct profile_stack *stack = &climb->sample->stack;
    struct profile_call named;
    do
        named = climb->asker;
    while (find_named(judge, stack, &named, MOST_INNER_FRAMES) &&
           kind_of(judge, stack, named) == NAME_OF_ALLOCATOR && pass(judge, climb, named));
}

/* The function with which an allocator gets its memory may have any name, as haproxy's
 * pool_get_from_os() has. */
static struct climb start_climb(struct judge *judge, const struct profile_sample *sample)
{
    const struct profile_stack *stack = &sample->stack;
    struct climb climb = {sample, stack->site, stack->site, false};
    struct profile_call caller = stack->site;
    if (step_out(judge, stack, &caller) && kind_of(judge, stack, caller) == NAME_OF_ALLOCATOR)
        pass(judge, &climb, stack->site);
    pass_allocators(judge, &climb);
    return climb;
}

/* Tells functions apart. Without a name, each address has to count as one. */
static uint32_t function_key(const struct judge *judge, const struct profile_stack *stack,
                             struct profile_call call)
{
    const struct profile_location *location = location_at(judge, stack, call);
    return location->line_count
               ? profile_function(judge->profile, location->lines[call.line].function)->name << 1 |
                     1
               : stack->locations[call.frame] << 1;
}

struct function_use {
    uint32_t callers[LEAST_CALLERS];
    size_t caller_count;
    uint64_t sizes; /* the size classes, which are powers of two */
};

static void note_use(struct function_use *use, uint32_t caller, uint64_t size)
{
    use->sizes |= size;
    for (size_t i = 0; i < use->caller_count; i++) {
        if (use->callers[i] == caller)
            return;
    }
    if (use->caller_count < LEAST_CALLERS)
        use->callers[use->caller_count++] = caller;
}

static bool is_shared(const struct function_use *use)
{
    return use && use->caller_count == LEAST_CALLERS &&
           __builtin_popcountll(use->sizes) >= LEAST_SIZES;
}

/* Passes each asker that the stacks show to be one more layer of the allocator. */
static void pass_shared_functions(struct judge *judge, struct climb *climbs, size_t count)
{
    struct map uses = MAP_OF(struct function_use);
    for (struct climb *climb = climbs; climb < climbs + count; climb++) {
        const struct profile_stack *stack = &climb->sample->stack;
        struct profile_call caller = climb->asker;
        if (!climb->is_settled && step_out(judge, stack, &caller))
            note_use(map_insert(&uses, function_key(judge, stack, climb->asker)),
                     function_key(judge, stack, caller),
                     /* A mapping has no size class. */
                     climb->sample->is_mapping ? UINT64_MAX : (uint64_t)climb->sample->block_size);
    }
    for (struct climb *climb = climbs; climb < climbs + count; climb++) {
        const struct profile_stack *stack = &climb->sample->stack;
        climb->is_settled = climb->is_settled ||
                            !is_shared(map_find(&uses, function_key(judge, stack, climb->asker))) ||
                            !pass(judge, climb, climb->asker);
        if (!climb->is_settled)
            pass_allocators(judge, climb);
    }
    map_clear(&uses);
}

/* The calls that a text shows, from the call site outward. */
struct shown_calls {
    size_t count;
    struct shown_call {
        uint32_t location, line;
        uint32_t follows_gap, is_brief;
    } calls[4];
};

struct chain {
    struct shown_calls shown; /* it has no padding, and so can serve as a key */
    struct profile_call last;
};

static void show(const struct judge *judge, const struct profile_stack *stack, struct chain *chain,
                 struct profile_call call, bool is_brief)
{
    bool is_first = chain->shown.count == 0;
    if (!is_first && is_same_call(call, chain->last))
        return;
    bool follows_gap =
        !is_first && !is_same_call(call, profile_caller(judge->profile, stack, chain->last));
    chain->shown.calls[chain->shown.count++] =
        (struct shown_call){stack->locations[call.frame], call.line, follows_gap, is_brief};
    chain->last = call;
}

/* The innermost function of an interpreted or compiled script, from `call` outward. */
static bool find_script(struct judge *judge, const struct profile_stack *stack,
                        struct profile_call *call)
{
    for (; call->frame < stack->depth; *call = (struct profile_call){call->frame + 1, 0}) {
        if (!location_at(judge, stack, *call)->mapping &&
            kind_of(judge, stack, *call) == NAME_OF_SCRIPT)
            return true;
    }
    return false;
}

static struct shown_calls choose_calls(struct judge *judge, const struct climb *climb)
{
    const struct profile_stack *stack = &climb->sample->stack;
    struct chain chain = {0};
    show(judge, stack, &chain, stack->site, false);
    struct profile_call named = climb->asker, script = climb->asker;
    if (find_script(judge, stack, &script)) {
        show(judge, stack, &chain, script, false);
        return chain.shown;
    }
    if (location_at(judge, stack, climb->wrapper)->line_count)
        show(judge, stack, &chain, climb->wrapper, true);
    show(judge, stack, &chain, climb->asker, false);
    if (find_named(judge, stack, &named, SIZE_MAX))
        show(judge, stack, &chain, named, false);
    return chain.shown;
}

/* V8 marks a function's name with the compiler that made its code, as in "JS:*parse". */
static void drop_tier(char *name)
{
    char *mark = name + strcspn(name, ": ");
    if (mark[0] == ':' && mark[1] && strchr("~^+*", mark[1]))
        memmove(mark + 1, mark + 2, strlen(mark + 1));
}

static uint32_t add_text(const struct profile *profile, struct shown_calls *shown,
                         struct intern *texts)
{
    struct buffer text = {0};
    for (struct shown_call *each = shown->calls; each < shown->calls + shown->count; each++) {
        struct profile_stack frame = {&each->location, .depth = 1};
        struct profile_call call = {0, each->line};
        char *part = (each->is_brief ? describe_function : describe_call)(profile, &frame, call);
        if (each > shown->calls && !profile_location(profile, each->location)->mapping)
            drop_tier(part);
        buffer_printf(&text, "%s%s%s", each > shown->calls ? CALLED_BY : "",
                      each->follows_gap ? "..." CALLED_BY : "", part);
        free(part);
    }
    size_t number = intern_add(texts, text.items, text.count);
    VEC_FREE(&text);
    return (uint32_t)number;
}

static struct site_names name_climbs(struct judge *judge, const struct climb *climbs, size_t count)
{
    struct site_names names = {.by_sample = xzalloc(count, sizeof *names.by_sample)};
    struct intern seen = {0};
    uint32_t *texts = xzalloc(count, sizeof *texts); /* by the numbers in `seen` */
    for (size_t i = 0; i < count; i++) {
        struct shown_calls shown = choose_calls(judge, &climbs[i]);
        size_t known = seen.entries.count, number = intern_add(&seen, &shown, sizeof shown);
        if (number == known)
            texts[number] = add_text(judge->profile, &shown, &names.texts);
        names.by_sample[i] = texts[number];
    }
    free(texts);
    intern_clear(&seen);
    return names;
}

static struct site_names find_names(const struct profile *profile)
{
    struct judge judge = {profile, .kinds = xzalloc(profile->functions.entries.count + 1, 1)};
    for (enum name_kind kind = NAME_OF_ALLOCATOR; kind < NAME_KINDS; kind++) {
        if (regcomp(&judge.patterns[kind], PATTERNS[kind], REG_EXTENDED | REG_NOSUB | REG_ICASE))
            abort();
    }
    size_t count = profile->samples.count;
    struct climb *climbs = xzalloc(count, sizeof *climbs);
    for (size_t i = 0; i < count; i++)
        climbs[i] = start_climb(&judge, &profile->samples.items[i]);
    for (size_t layer = 0; layer < MOST_SHARED_LAYERS; layer++)
        pass_shared_functions(&judge, climbs, count);
    struct site_names names = name_climbs(&judge, climbs, count);

    free(climbs);
    for (enum name_kind kind = NAME_OF_ALLOCATOR; kind < NAME_KINDS; kind++)
        regfree(&judge.patterns[kind]);
    free(judge.kinds);
    return names;
}

const struct site_names *site_names_of(const struct profile *profile)
{
    if (!profile->site_names->by_sample)
        *profile->site_names = find_names(profile);
    return profile->site_names;
}

const char *site_name_of(const struct profile *profile, size_t sample)
{
    const struct site_names *names = site_names_of(profile);
    return names->texts.entries.items[names->by_sample[sample]].bytes;
}

struct site_names site_names_take(struct profile *profile)
{
    struct site_names names = *site_names_of(profile);
    *profile->site_names = (struct site_names){0};
    return names;
}
