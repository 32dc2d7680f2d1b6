/* The live bytes of a heap, or of several, and their peak.
 *
 * The highest value that a noisy sum ever had is too high: it is the moment when the noise was
 * highest. So the samples are split at random into two halves whose errors are uncorrelated. Each
 * half picks the moment at which it was highest, and the other half says what was live then. This
 * is cross-validation, known for maxima as the double estimator. */
#pragma once

#include "heap/block.h"

/* The ways to pick a moment as the peak. Each counts its own share of the blocks then live. */
enum peak_view {
    VIEW_BY_HEADS, /* the half with the coin's heads picks, and the other one counts */
    VIEW_BY_TAILS,
    VIEW_SEEN, /* the sampled blocks at their own sizes: a floor that needs no estimate */
    VIEW_COUNT,
};

struct moment {
    uint64_t serial;       /* of the newest block at that time */
    double score;          /* the moment with the highest is kept */
    struct estimate found; /* the sum of the view's shares */
};

/* The events of several processes are read one process at a time, in rounds of polls. An event is
 * read after it happened, and no later than in the next round. So at any time in a round, each
 * process holds one of the amounts that it is read to hold in that round or the next.
 *
 * A window begins with each round, and spans this many. */
#define GAUGE_WINDOW_ROUNDS 3

/* In the whole, `most` and `least` are sums over the parts. */
struct gauge_window {
    uint64_t round;       /* in which it began */
    struct estimate most; /* in its first two rounds */
    double least;
    double rise; /* in the whole: the most that one part was above its least, in the second round */
};

/* Initialize it to all zeros. */
struct gauge {
    struct estimate now;
    uint64_t samples;

    struct estimate shares[VIEW_COUNT]; /* of the blocks that are live now */
    struct moment moments[VIEW_COUNT];
    struct estimate highest;
    uint64_t serial;
    uint64_t streak; /* blocks added since one was removed */

    struct gauge *whole; /* the gauge of all processes, of which this one is a part; or NULL */
    uint64_t round;      /* the present one; in a part, that of its last change */
    struct gauge_window windows[GAUGE_WINDOW_ROUNDS];
    double most_as_read;  /* in the whole: the highest sum, with the events in the order read */
    double most_for_sure; /* in the whole: a sum that was reached, whatever their true order */

    /* In a batch, the bytes of blocks whose samples were certain are only summed here, for as long
     * as the sum stays between the bounds. Within them, nothing else would change. */
    struct {
        bool is_open;
        double bytes, lowest, highest;
    } batch;
};

struct estimate gauge_share(const struct block *block, enum peak_view view);

/* Gives the block its serial number. */
void gauge_add(struct gauge *gauge, struct block *block);
void gauge_remove(struct gauge *gauge, const struct block *block);

/* Considers the present as the peak. */
void gauge_mark(struct gauge *gauge);

/* These enclose many changes of one part, to make them cheaper. Between them, neither it nor its
 * whole may be read, except for the moments, and no other part may change. */
void gauge_begin_batch(struct gauge *gauge);
void gauge_end_batch(struct gauge *gauge);

/* Since the last call, all parts have had their events read. */
void gauge_end_round(struct gauge *whole);

/* Its live bytes no longer count towards the whole. */
void gauge_leave_whole(struct gauge *gauge);

/* What the peak is summed from: whichever of these gives the most. */
enum peak_source {
    PEAK_FROM_SEEN,   /* VIEW_SEEN */
    PEAK_FROM_HALVES, /* the other two views together */
    PEAK_FROM_NOW,    /* the blocks that are live now */
};

enum peak_source gauge_peak_source(const struct gauge *gauge);
struct peak gauge_peak(const struct gauge *gauge);
