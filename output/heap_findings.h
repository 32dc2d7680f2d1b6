/* What an inspection of one process's blocks found: their kinds, who holds them, and which leak.
 * It is plain data that never changes once it is shared, and has nothing of the blocks' contents.
 * Names are printable, and last as long as the findings. Every list has its largest first. */
#pragma once

#include <stdatomic.h>

#include "base/intern.h"
#include "base/warnings.h"

#define UNREACHABLE_NAME "[unreachable]"
#define DOUBTFUL_NAME "[doubtful]"
#define UNKNOWN_HOLDER_NAME "[holder unknown]"

/* Sizes are usable sizes, which the allocator has rounded up. */
struct block_count {
    uint64_t blocks, bytes;
};

static inline void block_count_add(struct block_count *sum, struct block_count part)
{
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
}

enum kind_class {
    KIND_BY_SIZE, /* nothing is known but the size: "48 B block" */
    KIND_OBJECT,  /* of a C++ class, as its vtable shows: "Session" */
    KIND_TEXT,    /* "text" */
    KIND_TABLE,   /* "table of pointers" */
};

struct kind_count {
    const char *name; /* of one such block */
    enum kind_class class;
    struct block_count count;
};

typedef VEC(struct kind_count) kind_count_list;

/* The blocks that are larger than half of `up_to`, a power of two. */
struct size_count {
    uint64_t up_to;
    struct block_count count;
};

enum root_type {
    ROOT_GLOBAL,    /* "g_sessions", "server.db" or "libfoo.so+0x4010" */
    ROOT_STACK,     /* "[stack of thread 4312]", with its registers */
    ROOT_TLS,       /* "[TLS of thread 4312]" */
    ROOT_MAPPING,   /* "[anonymous memory]" or "[mapping of NAME]" */
    ROOT_KERNEL,    /* "[epoll or timer data]" */
    ROOT_ALLOCATOR, /* "[jemalloc]" */
};

/* A root, with the blocks that it is the first to reach. */
struct holder {
    const char *name;
    enum root_type type;
    struct block_count count;
    kind_count_list kinds; /* the few largest */
    const char *build_id;  /* of the module of a variable that is named by its offset; or NULL */
};

/* For qsort(): the largest first, and then by name. */
int holder_compare(const void *left, const void *right);

#define NO_PATH UINT32_MAX

/* The last step of a way from a root to some blocks. A path with no parent is a holder,
 * UNREACHABLE_NAME or UNKNOWN_HOLDER_NAME. The paths' counts add up to the census. */
struct held_path {
    uint32_t parent; /* a lower index, or NO_PATH */
    const char *name;
    struct block_count count; /* of the blocks at this step alone; may be zero */
    bool is_leaked;
};

enum leak_verdict {
    LEAKS_NOT_CHECKED, /* nobody asked */
    LEAKS_UNDECIDED,   /* the check could not be made; no block counts as leaked */
    LEAKS_UNSETTLED,   /* the passes never agreed, so some of the leaks may be false */
    LEAKS_LIKELY,      /* the process ran on, and the passes agreed */
    LEAKS_EXACT,       /* it stood still */
};

/* Leaked containers whose heads are of one kind. A block that holds nothing is its own head. */
struct leak_group {
    struct kind_count heads;
    struct block_count count; /* the heads, and all that they hold */
    kind_count_list members;  /* the few largest kinds of what they hold */
    bool is_doubtful;
};

struct leak_findings {
    enum leak_verdict verdict;
    const char *reason; /* why it is undecided or unsettled, as a clause; or NULL */
    unsigned passes;
    struct block_count leaked; /* with the doubtful ones */
    struct block_count doubtful;
    VEC(struct leak_group) groups;
};

#define NO_HOLDER UINT32_MAX

/* The sampled live blocks of one row of a snapshot that have the same holder and signature. Blocks
 * have the same signature if they agree in size, kind and where their pointers are. */
struct sample_finding {
    uint64_t row;       /* snapshot_row.id */
    uint32_t holder;    /* an index; NO_HOLDER if they are leaked */
    uint32_t signature; /* an index */
    uint64_t samples;
    struct block_count stands_for; /* the estimate of such blocks that were made during the run */
    /* The row's share of `leaks.leaked`: the containers that these blocks head. The shares of all
     * rows add up to no more than that, and the rest has no stack. */
    struct block_count leaked;
};

struct heap_findings {
    struct block_count total;
    kind_count_list kinds;
    VEC(struct size_count) sizes;

    const char *no_holders_reason; /* a clause, if there is only the census; or NULL */
    VEC(struct holder) holders;
    VEC(struct held_path) paths;  /* in no order but that of `parent` */
    struct block_count unreached; /* by any root; without a check for leaks, that proves nothing */
    struct leak_findings leaks;

    VEC(struct sample_finding) samples;
    VEC(struct block_count) signatures; /* all the held blocks that have it, of any age */

    struct warnings warnings;
    struct intern names;
    atomic_int owners;
};

struct heap_findings *heap_findings_create(void);

/* Findings with nothing but LEAKS_UNDECIDED. */
struct heap_findings *heap_findings_undecided(const char *reason);

/* Both accept NULL. Any thread may call them. */
struct heap_findings *heap_findings_share(struct heap_findings *findings);
void heap_findings_release(struct heap_findings *findings);

/* A printable copy of the text. Equal texts give the same pointer. */
const char *heap_findings_name(struct heap_findings *findings, const char *text);
