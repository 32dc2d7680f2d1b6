#include "heap/mapping_table.h"

#include <sys/mman.h>

#include "base/page.h"

/* Owners with no piece are dropped when there are this many more than twice what was last kept. */
#define SWEEP_SLACK 4096

/* While so many have pieces, what further stacks map is counted under FRAME_TOO_MANY. */
#define MAX_KEPT_OWNERS 32768

/* A mapping with more than this above a stack, for TLS, is not just that stack. */
#define MOST_ABOVE_STACK (256 << 10)

#define MAX_NESTED_STRATA 16384

/* An owner, as the bytes by which it is looked up. */
struct owner_key {
    const char *thread; /* in the table of threads */
    uint32_t kind, truncated;
    struct frame frames[STACK_MAX_FRAMES];
};

#define KEY_HEADER offsetof(struct owner_key, frames)

struct mapping_table {
    struct range_table *ranges;
    struct intern owners, threads;
    size_t kept_owners, calls_since_sweep;
    struct map nested_strata; /* the last stack that was seen in each was nested */
    bool is_incomplete;
};

struct mapping_table *mapping_table_create(void)
{
    struct mapping_table table = {range_table_create(NULL, NULL), .nested_strata = MAP_OF(bool)};
    return xcopy(&table, sizeof table);
}

void mapping_table_destroy(struct mapping_table *table)
{
    range_table_destroy(table->ranges);
    intern_clear(&table->owners);
    intern_clear(&table->threads);
    map_clear(&table->nested_strata);
    free(table);
}

void mapping_table_note_unseen_calls(struct mapping_table *table)
{
    table->is_incomplete = true;
}

void mapping_table_clear(struct mapping_table *table)
{
    range_table_clear(table->ranges);
    intern_clear(&table->owners);
    table->kept_owners = 0;
    map_clear(&table->nested_strata);
    table->is_incomplete = false;
}

bool mapping_table_is_empty(const struct mapping_table *table)
{
    return range_table_is_empty(table->ranges);
}

static const char *keep_thread(struct mapping_table *table, const char *thread)
{
    if (!thread)
        return NULL;
    return intern_text(&table->threads, thread, strlen(thread));
}

struct owner_copy {
    const struct intern *from;
    struct intern to;
    size_t *numbers; /* in `to`, plus one, by the number in `from` */
};

static struct owner_copy start_copy(const struct intern *from)
{
    return (struct owner_copy){from, .numbers = xzalloc(from->entries.count, sizeof(size_t))};
}

static void copy_owner(void *context, struct piece_tag *tag)
{
    struct owner_copy *copy = context;
    const struct interned *entry = &copy->from->entries.items[tag->owner];
    if (!copy->numbers[tag->owner])
        copy->numbers[tag->owner] = intern_add(&copy->to, entry->bytes, entry->size) + 1;
    tag->owner = copy->numbers[tag->owner] - 1;
}

static size_t sweep_threshold(const struct mapping_table *table)
{
    return 2 * min_u64(table->kept_owners, MAX_KEPT_OWNERS) + SWEEP_SLACK;
}

/* A sweep visits every piece, so a table that stays full is not swept at every call. */
static void sweep_if_due(struct mapping_table *table)
{
    if (++table->calls_since_sweep < SWEEP_SLACK ||
        table->owners.entries.count < sweep_threshold(table))
        return;
    struct owner_copy copy = start_copy(&table->owners);
    range_table_change_tags(table->ranges, copy_owner, &copy);
    intern_clear(&table->owners);
    free(copy.numbers);
    table->owners = copy.to;
    table->kept_owners = copy.to.entries.count;
    table->calls_since_sweep = 0;
}

static uint64_t find_owner(struct mapping_table *table, struct mapping_owner owner, bool may_grow)
{
    struct owner_key key;
    size_t number, frames_size = owner.stack.depth * sizeof *key.frames;
    key.thread = keep_thread(table, owner.thread);
    key.kind = owner.kind;
    key.truncated = owner.stack.truncated;
    if (frames_size)
        memcpy(key.frames, owner.stack.frames, frames_size);
    if (intern_find(&table->owners, &key, KEY_HEADER + frames_size, &number))
        return number;
    if (frames_size &&
        (!may_grow || table->owners.entries.count >= 2 * MAX_KEPT_OWNERS + SWEEP_SLACK)) {
        key = (struct owner_key){.kind = owner.kind, .frames = {{NULL, FRAME_TOO_MANY}}};
        frames_size = sizeof *key.frames;
    }
    return intern_add(&table->owners, &key, KEY_HEADER + frames_size);
}

/* A call without a stack is taken to be like the last one of its stratum that had one. */
static bool is_nested(struct mapping_table *table, const struct mapping_call *call)
{
    uint64_t key = (uint64_t)call->stratum + 1;
    if (!call->weight)
        return map_find(&table->nested_strata, key) != NULL;
    if (table->nested_strata.count == MAX_NESTED_STRATA)
        map_clear(&table->nested_strata);
    if (call->is_nested)
        map_insert(&table->nested_strata, key);
    else
        map_remove(&table->nested_strata, key, NULL);
    return call->is_nested;
}

static struct mapping_owner owner_of(struct mapping_table *table, const struct mapping_call *call)
{
    if (is_nested(table, call))
        return (struct mapping_owner){.kind = MAPPED_BY_ALLOCATOR};
    bool is_stack = call->action == MAPPING_MAP && (call->flags & MAP_STACK);
    return (struct mapping_owner){is_stack ? MAPPED_AS_STACK : MAPPED_BY_PROGRAM, call->stack,
                                  call->thread};
}

void mapping_table_apply(struct mapping_table *table, const struct mapping_call *call,
                         bool may_grow)
{
    bool maps = call->action == MAPPING_MAP || call->action == MAPPING_REMAP;
    if (!maps || range_table_is_full(table->ranges)) {
        table->is_incomplete |= maps;
        range_table_apply(table->ranges, call, NULL, NULL);
        return;
    }
    sweep_if_due(table);
    struct mapping_owner owner = owner_of(table, call);
    struct piece_tag added = {find_owner(table, owner, may_grow), call->time,
                              .stratum = call->stratum, call->weight},
                     unknown = added;
    if (call->action == MAPPING_REMAP && owner.kind != MAPPED_BY_ALLOCATOR)
        unknown = (struct piece_tag){
            find_owner(table, (struct mapping_owner){.kind = MAPPED_EARLIER}, true), .weight = 1};
    range_table_apply(table->ranges, call, &added, &unknown);
}

static struct mapping_owner owner_at(const struct intern *owners, uint64_t number)
{
    const struct interned *entry = &owners->entries.items[number];
    const struct owner_key *key = entry->bytes;
    size_t depth = (entry->size - KEY_HEADER) / sizeof *key->frames;
    return (struct mapping_owner){key->kind, {key->frames, depth, key->truncated}, key->thread};
}

void mapping_table_note_stack(struct mapping_table *table, uint64_t first_sp)
{
    struct piece *piece = range_table_find(table->ranges, first_sp - 1);
    if (!piece || piece->range.end - first_sp > MOST_ABOVE_STACK)
        return;
    struct mapping_owner owner = owner_at(&table->owners, piece->tag.owner);
    if (owner.kind != MAPPED_BY_PROGRAM)
        return;
    owner.kind = MAPPED_AS_STACK;
    piece->tag.owner = find_owner(table, owner, true);
}

struct mapping_snapshot mapping_table_snapshot(const struct mapping_table *table)
{
    struct mapping_snapshot snapshot = {range_table_list(table->ranges),
                                        .is_incomplete = table->is_incomplete};
    struct owner_copy copy = start_copy(&table->owners);
    VEC_EACH (piece, &snapshot.pieces) {
        piece->range.end = align_up(piece->range.end, page_size());
        copy_owner(&copy, &piece->tag);
    }
    free(copy.numbers);
    snapshot.stacks = copy.to;
    for (size_t i = 0; i < snapshot.stacks.entries.count; i++)
        VEC_PUSH(&snapshot.owners, owner_at(&snapshot.stacks, i));
    return snapshot;
}

void mapping_snapshot_release(struct mapping_snapshot *snapshot)
{
    VEC_FREE(&snapshot->pieces);
    VEC_FREE(&snapshot->owners);
    intern_clear(&snapshot->stacks);
}
