#include "probe/fast/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/wakeup.h"

static void wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* The doorbell thread. It owns the robust futex, and turns the doorbell into a wakeup of the
 * tracing thread. Its robust list is on its own stack, where the target cannot corrupt it. */
static void *wait_for_doorbell(void *context)
{
    struct channel *channel = context;
    struct gate_shared *shared = channel->shared;
    struct robust_list entry;
    struct robust_list_head head = {
        {&entry}, (long)((uintptr_t)&shared->owner - (uintptr_t)&entry), NULL};
    entry.next = &head.list;
    if (syscall(SYS_set_robust_list, &head, sizeof head) == 0)
        shared->owner = (uint32_t)gettid();
    uint32_t last_seen = shared->doorbell;
    sem_post(&channel->thread_started);

    while (!channel->closing) {
        syscall(SYS_futex, &shared->doorbell, FUTEX_WAIT, last_seen, NULL);
        last_seen = shared->doorbell;
        wakeup_send(channel->wakeup);
    }
    syscall(SYS_set_robust_list, NULL, sizeof head);
    return NULL;
}

int channel_open(struct channel *channel, int fd, size_t size, int wakeup, struct failure *why)
{
    struct gate_shared *shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, GATE_SHARED_AT);
    if (shared == MAP_FAILED) {
        int result = fail_errno(why, "cannot map the gate's memory");
        close(fd);
        return result;
    }
    madvise(shared, size, MADV_DONTDUMP);
    *channel = (struct channel){
        shared, size, fd, .levels = 1, .max_levels = TABLE_MAX_LEVELS, .wakeup = wakeup};
    while (gate_shared_size(channel->max_levels) > size && channel->max_levels > 1)
        channel->max_levels--;
    shared->levels = channel->levels;
    shared->max_levels = channel->max_levels;

    sem_init(&channel->thread_started, 0, 0);
    errno = pthread_create(&channel->doorbell_thread, NULL, wait_for_doorbell, channel);
    if (errno)
        return fail_errno(why, "cannot start a thread");
    channel->has_doorbell_thread = true;
    while (sem_wait(&channel->thread_started) < 0)
        continue;
    return shared->owner ? 0 : fail(why, ENOSYS, "this kernel has no robust futexes");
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

const uint8_t *channel_copy(const struct channel *channel, const struct gate_record *record)
{
    bool valid = record->copy_size && record->copy < COPY_BUFFERS &&
                 record->copy_size <= copy_offset(record->copy + 1) - copy_offset(record->copy);
    return valid ? channel->shared->copies + copy_offset(record->copy) : NULL;
}

void channel_release_copy(struct channel *channel, const struct gate_record *record)
{
    if (channel_copy(channel, record))
        channel->shared->copies_used[record->copy / 64] &= ~(UINT64_C(1) << record->copy % 64);
}

void channel_hang_up(struct channel *channel)
{
    struct gate_shared *shared = channel->shared;
    if (!shared)
        return;
    shared->owner = 0;
    for (size_t i = 0; i < GATE_RECORDS; i++) {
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
    if (channel->has_doorbell_thread) {
        channel->closing = true;
        channel->shared->doorbell++;
        wake(&channel->shared->doorbell);
        pthread_join(channel->doorbell_thread, NULL);
    }
    fallocate(channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              (off_t)(GATE_SHARED_AT + channel->size));
    munmap(channel->shared, channel->size);
    close(channel->fd);
    channel->shared = NULL;
}
