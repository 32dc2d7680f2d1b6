#include "heap/thinning.h"

#include "heap/block.h"

/* The samples and the sum of their weights, by the power of two that a weight rounds down to. */
struct histogram {
    double counts[64], weights[64];
    double samples;
};

static void add_weight(struct histogram *histogram, double weight)
{
    int power = (int)fmin(ilogb(weight), 63);
    histogram->counts[power]++;
    histogram->weights[power] += weight;
    histogram->samples++;
}

/* The lowest power of two that, as a rate, is expected to leave at most so many samples. */
static uint64_t rate_that_leaves(const struct histogram *histogram, double samples)
{
    double heavier = histogram->samples, lighter = 0;
    int power = 0;
    for (; power < 63 && heavier + ldexp(lighter, -power) > samples; power++) {
        heavier -= histogram->counts[power];
        lighter += histogram->weights[power];
    }
    return UINT64_C(1) << power;
}

/* A block stays if its bytes or its calls keep it, so each gets half of the samples. */
struct sampling_rate thinning_rate(const struct pages *blocks, double samples)
{
    struct histogram bytes = {0}, calls = {0};
    for (size_t slot = 0; slot < blocks->count; slot++) {
        const struct block *block = pages_read(blocks, slot);
        if (block->id) {
            add_weight(&bytes, (double)block->weight);
            add_weight(&calls, block_objects(block).value);
        }
    }
    return (struct sampling_rate){rate_that_leaves(&bytes, samples / 2),
                                  rate_that_leaves(&calls, samples / 2)};
}
