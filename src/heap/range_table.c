#include "heap/range_table.h"

#include <linux/mman.h>
#include <search.h>

#include "base/page.h"
#include "base/range_list.h"

/* A piece takes about 100 bytes. */
#define MAX_PIECES (UINT64_C(1) << 20)

/* A call of mremap may never be seen to return. The oldest is given up when there are so many. */
#define MAX_MOVES 1024

struct node {
    struct piece piece;
    uint64_t serial; /* of the call that put it there */
};

/* The pieces that a call of mremap has taken out of the table until it returns. */
struct move {
    uint64_t serial;
    piece_list pieces;
};

struct range_table {
    void *root; /* of a tsearch() tree of struct node */
    size_t count;
    VEC(struct move) moves;
    piece_visitor *on_drop;
    void *context;
    uint64_t page_size;
};

struct range_table *range_table_create(piece_visitor *on_drop, void *context)
{
    struct range_table table = {.on_drop = on_drop, .context = context, .page_size = page_size()};
    return xcopy(&table, sizeof table);
}

void range_table_clear(struct range_table *table)
{
    tdestroy(table->root, free);
    table->root = NULL;
    table->count = 0;
    VEC_EACH (move, &table->moves)
        VEC_FREE(&move->pieces);
    VEC_FREE(&table->moves);
}

void range_table_destroy(struct range_table *table)
{
    range_table_clear(table);
    free(table);
}

bool range_table_is_empty(const struct range_table *table)
{
    return table->count == 0;
}

bool range_table_is_full(const struct range_table *table)
{
    return table->count >= MAX_PIECES;
}

/* Ranges that overlap are equal. */
static int compare_nodes(const void *left, const void *right)
{
    struct range a = ((const struct node *)left)->piece.range,
                 b = ((const struct node *)right)->piece.range;
    return (a.start >= b.end) - (a.end <= b.start);
}

/* Any node that overlaps the range, or NULL. */
static struct node *find(const struct range_table *table, struct range range)
{
    struct node key = {.piece.range = range};
    struct node **found = range.start < range.end ? tfind(&key, &table->root, compare_nodes) : NULL;
    return found ? *found : NULL;
}

struct piece *range_table_find(struct range_table *table, uint64_t address)
{
    struct node *node = find(table, (struct range){address, address + 1});
    return node ? &node->piece : NULL;
}

/* The range must be free. */
static void insert(struct range_table *table, struct range range, struct piece_tag tag,
                   uint64_t serial)
{
    struct node node = {{range, tag}, serial};
    if (range.start < range.end && tsearch(xcopy(&node, sizeof node), &table->root, compare_nodes))
        table->count++; // NOLINT(clang-analyzer-unix.Malloc): the tree has the node
}

static void drop(void *context, struct piece piece)
{
    const struct range_table *table = context;
    if (table->on_drop && piece.range.start < piece.range.end)
        table->on_drop(table->context, piece);
}

/* Takes out the parts of the range that were put there no later than `latest`, and gives each to
 * `take`. It recurses only to the left of a piece that it finds, so no deeper than the tree. */
// NOLINTNEXTLINE(misc-no-recursion)
static void cut(struct range_table *table, struct range range, uint64_t latest, piece_visitor *take,
                void *context)
{
    for (struct node *found; (found = find(table, range));) {
        struct node node = *found;
        struct range whole = node.piece.range;
        if (node.serial <= latest) {
            tdelete(found, &table->root, compare_nodes);
            free(found);
            table->count--;
            insert(table, (struct range){whole.start, range.start}, node.piece.tag, node.serial);
            insert(table, (struct range){range.end, whole.end}, node.piece.tag, node.serial);
            struct range part = {max_u64(whole.start, range.start), min_u64(whole.end, range.end)};
            take(context, (struct piece){part, node.piece.tag});
        }
        cut(table, (struct range){range.start, whole.start}, latest, take, context);
        range.start = whole.end;
    }
}

static struct range in_pages(const struct range_table *table, struct range range)
{
    return (struct range){range.start, align_up(range.end, table->page_size)};
}

static void replace(struct range_table *table, struct range range, const struct piece_tag *tag,
                    uint64_t serial)
{
    cut(table, range, UINT64_MAX, drop, table);
    if (tag)
        insert(table, range, *tag, serial);
}

static void collect(void *pieces, struct piece piece)
{
    VEC_PUSH((piece_list *)pieces, piece);
}

/* Takes the move out of the table. It has no pieces if its beginning was not reported. */
static piece_list end_move(struct range_table *table, uint64_t serial)
{
    for (size_t i = 0; i < table->moves.count; i++) {
        struct move move = table->moves.items[i];
        if (move.serial == serial) {
            VEC_CLOSE_GAP(&table->moves, i);
            return move.pieces;
        }
    }
    return (piece_list){0};
}

static void begin_move(struct range_table *table, const struct mapping_call *call)
{
    if (table->moves.count == MAX_MOVES)
        free(end_move(table, table->moves.items[0].serial).items);
    struct move *move = VEC_PUSH(&table->moves, {.serial = call->serial});
    cut(table, in_pages(table, call->old), UINT64_MAX, collect, &move->pieces);
}

static void put_back(struct range_table *table, const piece_list *pieces, uint64_t serial)
{
    VEC_EACH (piece, pieces)
        replace(table, piece->range, &piece->tag, serial);
}

struct range range_table_added_by(const struct mapping_call *call)
{
    uint64_t moved = align_up(range_size(call->old), page_size());
    return (struct range){min_u64(call->new.start + moved, call->new.end), call->new.end};
}

static void fill_gaps(struct range_table *table, struct range range, const range_list *taken,
                      struct piece_tag tag, uint64_t serial)
{
    RANGE_EACH_PART (part, taken, range) {
        insert(table, (struct range){range.start, part.start}, tag, serial);
        range.start = part.end;
    }
    insert(table, range, tag, serial);
}

/* The new range must be free. */
static void remap(struct range_table *table, const struct mapping_call *call,
                  const piece_list *pieces, const struct piece_tag *unknown)
{
    uint64_t kept =
        min_u64(range_size(in_pages(table, call->old)), range_size(in_pages(table, call->new)));
    uint64_t kept_end = call->old.start + kept, distance = call->new.start - call->old.start;
    range_list known = {0};
    VEC_EACH (piece, pieces) {
        uint64_t start = piece->range.start, end = piece->range.end;
        uint64_t split = max_u64(start, min_u64(end, kept_end));
        struct range moved = {start + distance, split + distance};
        struct piece_tag tag = piece->tag;
        tag.moved_by += distance;
        insert(table, moved, tag, call->serial);
        range_list_add(&known, in_pages(table, moved));
        drop(table, (struct piece){{split, end}, piece->tag});
    }
    range_list_sort(&known);
    if (distance && unknown) {
        struct piece_tag tag = *unknown;
        tag.moved_by = distance;
        fill_gaps(table, (struct range){call->new.start, call->new.start + kept}, &known, tag,
                  call->serial);
    }
    VEC_FREE(&known);
}

void range_table_apply(struct range_table *table, const struct mapping_call *call,
                       const struct piece_tag *added, const struct piece_tag *unknown)
{
    if (call->action == MAPPING_UNMAP) {
        cut(table, in_pages(table, call->old), call->began, drop, table);
        return;
    }
    if (call->action == MAPPING_BEGIN_REMAP) {
        begin_move(table, call);
        return;
    }
    piece_list moved = call->action == MAPPING_MAP ? (piece_list){0} : end_move(table, call->began);
    if (call->action == MAPPING_FAILED_REMAP) {
        put_back(table, &moved, call->serial);
    } else {
        replace(table, in_pages(table, call->new), NULL, call->serial);
        remap(table, call, &moved, unknown);
        if (added)
            insert(table, range_table_added_by(call), *added, call->serial);
    }
    if (call->action == MAPPING_REMAP && (call->flags & MREMAP_DONTUNMAP))
        put_back(table, &moved, call->serial);
    VEC_FREE(&moved);
}

struct tag_change {
    tag_changer *change;
    void *context;
};

static void change_node(const void *node, VISIT visit, void *context)
{
    const struct tag_change *change = context;
    if (visit == postorder || visit == leaf)
        change->change(change->context, &(*(struct node *const *)node)->piece.tag);
}

void range_table_change_tags(struct range_table *table, tag_changer *change, void *context)
{
    twalk_r(table->root, change_node, &(struct tag_change){change, context});
    VEC_EACH (move, &table->moves) {
        VEC_EACH (piece, &move->pieces)
            change(context, &piece->tag);
    }
}

static void list_node(const void *node, VISIT visit, void *pieces)
{
    if (visit == postorder || visit == leaf)
        collect(pieces, (*(const struct node *const *)node)->piece);
}

static int by_address(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return compare_u64(a->range.start, b->range.start);
}

/* What is being moved is listed where it was, unless that place has been taken. */
piece_list range_table_list(const struct range_table *table)
{
    piece_list pieces = {0};
    twalk_r(table->root, list_node, &pieces);
    size_t in_place = pieces.count;
    VEC_EACH (move, &table->moves) {
        VEC_EACH (piece, &move->pieces) {
            if (!find(table, piece->range))
                VEC_PUSH(&pieces, *piece);
        }
    }
    if (pieces.count > in_place)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, by_address);
    return pieces;
}
