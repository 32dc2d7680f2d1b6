#include "gate/table_range.h"

#include "gate/table.h"

#define BLOCK_ALIGNMENT 8

/* Looks up each address of the range, or reads each entry of the table: whichever are fewer. */
void table_take_range(struct gate_shared *shared, struct range range,
                      void (*taken)(const void *context, uint64_t id), const void *context)
{
    uint64_t buckets = table_buckets_before(shared->levels);
    if ((range.end - range.start) / BLOCK_ALIGNMENT <= buckets * BUCKET_BLOCKS) {
        for (uint64_t address = range.start; address < range.end; address += BLOCK_ALIGNMENT) {
            uint64_t id = table_take(shared, address);
            if (id)
                taken(context, id);
        }
        return;
    }
    for (struct gate_bucket *bucket = shared->buckets; buckets > 0; buckets--, bucket++) {
        for (size_t place = 0; place < BUCKET_BLOCKS; place++) {
            uint64_t id = bucket->ids[place];
            if (range_has(range, bucket->addresses[place]) &&
                table_take_at(shared, bucket, place, id))
                taken(context, id);
        }
    }
}
