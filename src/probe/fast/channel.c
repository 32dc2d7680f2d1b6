#include "probe/fast/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/fast/doorbell.h"

static void wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* Maps the shared memory, with the doorbell's prefix before it. Returns NULL on failure. */
static struct gate_shared *map_shared(int fd, size_t size)
{
    int access = PROT_READ | PROT_WRITE;
    char *prefix =
        mmap(NULL, DOORBELL_PREFIX_SIZE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (prefix == MAP_FAILED)
        return NULL;
    void *shared = prefix + DOORBELL_PREFIX_SIZE;
    if (mprotect(prefix, DOORBELL_PREFIX_SIZE, access) == 0 &&
        mmap(shared, size, access, MAP_SHARED | MAP_FIXED, fd, GATE_SHARED_AT) != MAP_FAILED)
        return shared;
    munmap(prefix, DOORBELL_PREFIX_SIZE + size);
    return NULL;
}

int channel_open(struct channel *channel, int fd, size_t size, int wakeup, struct failure *why)
{
    struct gate_shared *shared = map_shared(fd, size);
    if (!shared) {
        int result = fail_errno(why, "cannot map the gate's memory");
        close(fd);
        return result;
    }
    madvise(shared, size, MADV_DONTDUMP);
    *channel = (struct channel){
        shared, size, fd, .levels = 1, .max_levels = TABLE_MAX_LEVELS, .records = GATE_RECORDS};
    while (gate_shared_size(channel->max_levels) > size && channel->max_levels > 1)
        channel->max_levels--;
    shared->levels = channel->levels;
    shared->max_levels = channel->max_levels;
    return doorbell_connect(shared, wakeup, why);
}

void channel_widen_ring(struct channel *channel)
{
    channel->records = GATE_MOST_RECORDS;
    channel->shared->has_most_records = true;
}

void channel_grow(struct channel *channel)
{
    struct gate_shared *shared = channel->shared;
    if (shared->wants_level <= channel->levels || channel->levels == channel->max_levels)
        return;
    if (ftruncate(channel->fd, (off_t)(GATE_SHARED_AT + gate_shared_size(channel->levels + 1))) ==
        0)
        shared->levels = ++channel->levels;
    else
        shared->max_levels = channel->max_levels = channel->levels;
    wake(&shared->levels);
}

void channel_announce_room(struct channel *channel)
{
    struct gate_shared *shared = channel->shared;
    if (shared->stalled)
        shared->stalled = false;
    if (shared->wants_room && atomic_exchange(&shared->wants_room, false)) {
        shared->room_generation++;
        wake(&shared->room_generation);
    }
}

bool channel_release_record(struct channel *channel, size_t index, uint32_t state)
{
    _Atomic uint32_t *word = &channel->shared->states[index];
    if (!atomic_compare_exchange_strong(word, &state, 0))
        return false;
    if ((state & RECORD_STATE_MASK) == RECORD_PARKED)
        wake(word);
    return true;
}

const uint8_t *channel_copy(const struct channel *channel, const struct record_details *details)
{
    bool valid = details->copy_size && details->copy < COPY_BUFFERS &&
                 details->copy_size <= copy_offset(details->copy + 1) - copy_offset(details->copy);
    return valid ? channel->shared->copies + copy_offset(details->copy) : NULL;
}

void channel_release_copy(struct channel *channel, const struct record_details *details)
{
    if (channel_copy(channel, details))
        channel->shared->copies_used[details->copy / 64] &= ~(UINT64_C(1) << details->copy % 64);
}

void channel_hang_up(struct channel *channel)
{
    struct gate_shared *shared = channel->shared;
    if (!shared)
        return;
    shared->owner = 0;
    for (size_t i = 0; i < channel->records; i++) {
        if ((shared->states[i] & RECORD_STATE_MASK) == RECORD_PARKED)
            channel_release_record(channel, i, shared->states[i]);
    }
    shared->room_generation++;
    wake(&shared->room_generation);
    wake(&shared->levels);
}

void channel_close(struct channel *channel)
{
    if (!channel->shared)
        return;
    channel_hang_up(channel);
    doorbell_disconnect(channel->shared);
    fallocate(channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              (off_t)(GATE_SHARED_AT + channel->size));
    munmap((char *)channel->shared - DOORBELL_PREFIX_SIZE, DOORBELL_PREFIX_SIZE + channel->size);
    close(channel->fd);
    channel->shared = NULL;
}
