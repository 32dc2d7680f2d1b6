#include "gate/table.h"

/* The filter's counter for an address. The index is not hashed, so that neighbouring blocks share
 * cache lines. The thunks compute the same index. */
static _Atomic uint8_t *filter_count(struct gate_shared *shared, uint64_t address)
{
    return &shared->filter[(address >> GATE_FILTER_SHIFT) % GATE_FILTER_SIZE];
}

/* A counter that saturates stays at FILTER_MAX_COUNT. That only causes false positives, which cost
 * a search of the table. */
static void filter_add(struct gate_shared *shared, uint64_t address, int change)
{
    _Atomic uint8_t *count = filter_count(shared, address);
    uint8_t old = *count;
    while (old % FILTER_WATCH != FILTER_MAX_COUNT && old % FILTER_WATCH + change >= 0 &&
           !atomic_compare_exchange_weak(count, &old, (uint8_t)(old + change)))
        continue;
}

void table_watch(struct gate_shared *shared, uint64_t address)
{
    _Atomic uint8_t *count = filter_count(shared, address);
    uint8_t old = *count;
    while (!atomic_compare_exchange_weak(count, &old,
                                         old % FILTER_WATCH + TABLE_WATCHES * FILTER_WATCH))
        continue;
}

unsigned table_take_watch(struct gate_shared *shared, uint64_t address)
{
    _Atomic uint8_t *count = filter_count(shared, address);
    uint8_t old = *count;
    while (old >= FILTER_WATCH && !atomic_compare_exchange_weak(count, &old, old - FILTER_WATCH))
        continue;
    return old / FILTER_WATCH;
}

static struct gate_bucket *bucket_of(struct gate_shared *shared, uint64_t key, uint32_t level)
{
    uint64_t hash = (key ^ (key >> 29) ^ level) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 32)) * 0xbf58476d1ce4e5b9;
    uint64_t buckets = (uint64_t)TABLE_FIRST_BUCKETS << (2 * level);
    return &shared->buckets[table_buckets_before(level) + ((hash >> 32) & (buckets - 1))];
}

/* Stores an entry in the first level at which the bucket for `key` has room. */
static bool put(struct gate_shared *shared, uint64_t key, uint64_t address, uint64_t id)
{
    for (uint32_t level = 0; level < shared->levels; level++) {
        struct gate_bucket *bucket = bucket_of(shared, key, level);
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            uint64_t none = 0;
            if (bucket->addresses[place] == 0 &&
                atomic_compare_exchange_strong(&bucket->addresses[place], &none, address)) {
                filter_add(shared, address, 1);
                atomic_store_explicit(&bucket->ids[place], id, memory_order_release);
                return true;
            }
        }
    }
    return false;
}

bool table_insert(struct gate_shared *shared, uint64_t address, uint64_t id)
{
    return put(shared, address, address, id);
}

bool table_leave_unreported(struct gate_shared *shared, uint64_t id)
{
    enum {
        TRIES = 64
    };
    for (uint64_t try = 0; try < TRIES; try++) {
        if (put(shared, id * TRIES + try, BLOCK_UNREPORTED, id)) {
            shared->unreported_frees++;
            return true;
        }
    }
    return false;
}

bool table_take_at(struct gate_shared *shared, struct gate_bucket *bucket, size_t place,
                   uint64_t id)
{
    if (!id || !atomic_compare_exchange_strong(&bucket->ids[place], &id, 0))
        return false;
    filter_add(shared, bucket->addresses[place], -1);
    atomic_store_explicit(&bucket->addresses[place], 0, memory_order_release);
    return true;
}

/* `wanted` is the id that the block must have, or 0 for any. */
static uint64_t take(struct gate_shared *shared, uint32_t levels, uint64_t address, uint64_t wanted)
{
    if (!address || *filter_count(shared, address) % FILTER_WATCH == 0)
        return 0;
    for (uint32_t level = 0; level < levels; level++) {
        struct gate_bucket *bucket = bucket_of(shared, address, level);
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            if (bucket->addresses[place] != address)
                continue;
            /* Check the address again after reading the id: meanwhile the tracer may have removed
             * this block, and another block may have reused its entry. */
            uint64_t id = bucket->ids[place];
            if (bucket->addresses[place] == address && (!wanted || id == wanted) &&
                table_take_at(shared, bucket, place, id))
                return id;
        }
    }
    return 0;
}

uint64_t table_take(struct gate_shared *shared, uint64_t address)
{
    return take(shared, shared->levels, address, 0);
}

void table_drop(struct gate_shared *shared, uint32_t levels, uint64_t address, uint64_t id)
{
    take(shared, levels, address, id);
}
