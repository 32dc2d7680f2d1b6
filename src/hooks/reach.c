#include "hooks/reach.h"

#include "base/hash.h"
#include "base/map.h"
#include "hooks/module_code.h"
#include "symbols/elf/linkage.h"

/* The target may be stopped meanwhile, so the walk is bounded. Code beyond these bounds is taken to
 * return without calling a hook. */
#define MAX_CALL_DEPTH 4
#define MAX_BLOCKS_PER_CALL 300
#define MAX_BLOCKS 3000

struct walk {
    const struct address_space *space;
    const hook_list *hooks;
    uint64_t subject;
    bool allocates;
    size_t blocks;
    struct map imports; /* struct destination, by the address of the pointer to it */
    bool reaches_hook, has_undefined_import;
};

/* How a function can return without having passed through a hook. Later values include earlier
 * ones. */
enum escape {
    ESCAPE_NEVER,
    ESCAPE_WITH_CONSTANT,
    ESCAPE_WITH_ANYTHING,
};

struct destination {
    enum {
        TO_UNKNOWN,
        TO_CODE,
        TO_HOOK,
        TO_UNDEFINED,
    } kind;
    uint64_t address; /* of TO_CODE */
};

static bool does_the_work(const struct walk *walk, const struct call_spec *spec)
{
    return walk->allocates ? call_spec_allocates(spec)
                           : spec->role == ROLE_FREE || spec->role == ROLE_RESIZE;
}

static struct destination to_address(const struct walk *walk, uint64_t address)
{
    const struct hook *hook = address == walk->subject ? NULL : hooks_at(walk->hooks, address);
    if (hook && does_the_work(walk, &hook->spec))
        return (struct destination){.kind = TO_HOOK};
    return (struct destination){
        address_space_module_at(walk->space, address) ? TO_CODE : TO_UNKNOWN, address};
}

/* A function with a known name counts as a hook in whichever module defines it: there it is either
 * hooked, or checked in its turn. */
static struct destination to_import(const struct walk *walk, struct elf_relocation import)
{
    const struct signature *known = signatures_find(KNOWN_SIGNATURES, import.symbol);
    if (known && does_the_work(walk, &known->spec))
        return (struct destination){.kind = TO_HOOK};
    bool may_be_defined = import.is_weak;
    VEC_EACH (module, address_space_modules(walk->space)) {
        struct elf_export export;
        may_be_defined |= !(*module)->elf;
        if ((*module)->elf && elf_file_find_export((*module)->elf, import.symbol, &export))
            return to_address(walk, export.address ? export.address + (*module)->bias : 0);
    }
    return (struct destination){.kind = may_be_defined ? TO_UNKNOWN : TO_UNDEFINED};
}

/* The relocation is preferred to the pointer's value, which the loader may not have set yet. */
static struct destination through_pointer(const struct walk *walk, const struct module *module,
                                          uint64_t pointer)
{
    struct elf_relocation relocation;
    bool is_relocated = elf_file_find_relocation(module->elf, pointer - module->bias, &relocation);
    if (is_relocated && relocation.symbol)
        return to_import(walk, relocation);
    uint64_t value;
    if (address_space_read(walk->space, pointer, &value, sizeof value) < 0)
        return (struct destination){.kind = TO_UNKNOWN};
    if (!address_space_module_at(walk->space, value))
        value = module->bias + (is_relocated ? relocation.addend : value);
    return to_address(walk, value);
}

static struct destination follow(struct walk *walk, const struct module *module,
                                 struct branch branch)
{
    struct destination found = {.kind = TO_UNKNOWN};
    if (branch.kind == BRANCH_DIRECT) {
        found = to_address(walk, branch.target);
    } else if (branch.kind == BRANCH_POINTER && branch.target) {
        const struct destination *known = map_find(&walk->imports, branch.target);
        found = known ? *known : through_pointer(walk, module, branch.target);
        *(struct destination *)map_insert(&walk->imports, branch.target) = found;
    }
    walk->reaches_hook |= found.kind == TO_HOOK;
    walk->has_undefined_import |= found.kind == TO_UNDEFINED;
    return found;
}

struct point {
    uint64_t address;
    register_set constants;
};

/* The paths of one call that have not yet passed through a hook. */
struct paths {
    VEC(struct point) open;
    struct map visited;
};

static void open_path(struct paths *paths, uint64_t address, register_set constants)
{
    bool *visited = map_insert(&paths->visited, hash_mix(hash_mix(address) + constants) | 1);
    if (!*visited)
        VEC_PUSH(&paths->open, {address, constants});
    *visited = true;
}

static enum escape walk_call(struct walk *walk, struct destination callee, int depth);

/* A call that is the last instruction of its function does not return. */
static bool ends_function(const struct module *module, const struct basic_block *block)
{
    return module_function_at(module, block->branch.address).end == block->next;
}

/* Opens the paths that go on from one basic block. Returns how the block itself escapes. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CALL_DEPTH deep
static enum escape walk_block(struct walk *walk, struct paths *paths, struct point start, int depth)
{
    const struct module *module = address_space_module_at(walk->space, start.address);
    struct basic_block block = module_read_block(module, start.address, start.constants);
    if (block.end == BLOCK_RETURNS)
        return constants_have_result(block.constants) ? ESCAPE_WITH_CONSTANT : ESCAPE_WITH_ANYTHING;
    if (block.end == BLOCK_UNREADABLE)
        return ESCAPE_WITH_ANYTHING;
    if (block.end == BLOCK_TRAPS || (block.end == BLOCK_CALLS && ends_function(module, &block)))
        return ESCAPE_NEVER;

    struct destination to = follow(walk, module, block.branch);
    if (block.end == BLOCK_CALLS) {
        enum escape escape = walk_call(walk, to, depth + 1);
        if (escape != ESCAPE_NEVER)
            open_path(paths, block.next,
                      constants_after_call(block.constants, escape == ESCAPE_WITH_CONSTANT));
        return ESCAPE_NEVER;
    }
    if (to.kind == TO_CODE)
        open_path(paths, to.address, block.constants);
    if (block.end == BLOCK_MAY_JUMP)
        open_path(paths, block.next, block.constants);
    return to.kind == TO_UNKNOWN ? ESCAPE_WITH_ANYTHING : ESCAPE_NEVER;
}

static bool is_settled(const struct walk *walk, enum escape escape)
{
    return walk->allocates ? escape == ESCAPE_WITH_ANYTHING : walk->reaches_hook;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_CALL_DEPTH deep
static enum escape walk_call(struct walk *walk, struct destination callee, int depth)
{
    if (callee.kind == TO_HOOK || callee.kind == TO_UNDEFINED)
        return ESCAPE_NEVER;
    if (callee.kind == TO_UNKNOWN || depth > MAX_CALL_DEPTH || walk->blocks > MAX_BLOCKS)
        return ESCAPE_WITH_ANYTHING;

    struct paths paths = {0};
    paths.visited = MAP_OF(bool);
    enum escape escape = ESCAPE_NEVER;
    open_path(&paths, callee.address, 0);
    for (size_t blocks = 0; paths.open.count && !is_settled(walk, escape); blocks++) {
        if (blocks == MAX_BLOCKS_PER_CALL) {
            escape = ESCAPE_WITH_ANYTHING;
            break;
        }
        walk->blocks++;
        enum escape own = walk_block(walk, &paths, paths.open.items[--paths.open.count], depth);
        escape = own > escape ? own : escape;
    }
    VEC_FREE(&paths.open);
    map_clear(&paths.visited);
    return escape;
}

enum reach reach_hook(const struct address_space *space, const hook_list *hooks, uint64_t function,
                      bool allocates)
{
    struct walk walk = {space, hooks, function, .allocates = allocates};
    walk.imports = MAP_OF(struct destination);
    enum escape escape = walk_call(&walk, (struct destination){TO_CODE, function}, 0);
    map_clear(&walk.imports);
    if (allocates && escape == ESCAPE_WITH_ANYTHING)
        return REACH_NOT_SHOWN;
    if (walk.has_undefined_import && (allocates || !walk.reaches_hook))
        return REACH_UNDECIDED;
    return walk.reaches_hook || escape == ESCAPE_NEVER ? REACH_SHOWN : REACH_NOT_SHOWN;
}
