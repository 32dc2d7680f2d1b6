/* The queue is a pipe of NUL-terminated messages: the kernel keeps them whole and in order, and
 * bounds their memory. */
#include "base/log_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define QUEUE_BYTES (1 << 20) /* the default of fs.pipe-max-size */
#define IDLE_BYTES 256
#define PATIENCE SECOND

/* In memory that forked children share. */
struct queue {
    int read_end, write_end;
    unsigned size;
    atomic_uint pending; /* bytes that stderr has yet to take; a futex */
    atomic_ulong lost;   /* messages that no notice has counted yet */
    atomic_bool may_wait, must_exit;
};

/* Set once, by log_queue_start(). */
static struct queue *queue;

static bool write_to_stderr(const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(STDERR_FILENO, text, left);
        if (written > 0) {
            text += written;
            left -= (size_t)written;
        } else if (written < 0 && errno == EAGAIN) { /* another process has set O_NONBLOCK */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

static void subtract_pending(struct queue *self, unsigned bytes)
{
    if (atomic_fetch_sub(&self->pending, bytes) == bytes)
        syscall(SYS_futex, &self->pending, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void wait_until_empty(struct queue *self, uint64_t deadline)
{
    struct timespec until = clock_timespec(deadline);
    for (unsigned pending; (pending = self->pending) && clock_now() < deadline;)
        syscall(SYS_futex, &self->pending, FUTEX_WAIT_BITSET, pending,
                deadline == NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* Each message gets a write of its own, so that the command's output cannot split it. */
static void *copy_to_stderr(void *context)
{
    struct queue *self = context;
    char bytes[2 * LOG_MESSAGE_SIZE];
    size_t used = 0;
    subtract_pending(self, 1);
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(
                             read(self->read_end, bytes + used, sizeof bytes - used))) > 0;) {
        const char *message = bytes, *end = bytes + used + count;
        for (const char *nul; (nul = memchr(message, '\0', (size_t)(end - message)));
             message = nul + 1) {
            self->lost += !write_to_stderr(message);
            subtract_pending(self, (unsigned)(nul + 1 - message));
        }
        used = (size_t)(end - message);
        memmove(bytes, message, used);
    }
    return NULL;
}

/* The thread blocks every signal: they are all for the tracing thread to read. */
static int start_thread(struct queue *self)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->pending = 1; /* until the thread runs, so that no fork catches it holding a lock */
    int error = pthread_create(&thread, NULL, copy_to_stderr, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return -error;
    pthread_detach(thread);
    wait_until_empty(self, NEVER);
    return 0;
}

int log_queue_start(void)
{
    int ends[2];
    struct queue *self =
        mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self == MAP_FAILED || pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    self->read_end = ends[0];
    self->write_end = ends[1];
    fcntl(self->write_end, F_SETFL, O_NONBLOCK);
    fcntl(self->write_end, F_SETPIPE_SZ, QUEUE_BYTES);
    self->size = (unsigned)fcntl(self->write_end, F_GETPIPE_SZ);
    int result = start_thread(self);
    if (result == 0)
        queue = self;
    return result;
}

static bool enqueue(const char *message, enum log_priority priority)
{
    const unsigned limits[] = {
        [LOG_IF_IDLE] = IDLE_BYTES, [LOG_IF_ROOMY] = queue->size / 2, [LOG_IMPORTANT] = UINT_MAX};
    unsigned size = (unsigned)strlen(message) + 1;
    if (atomic_fetch_add(&queue->pending, size) <= limits[priority] &&
        write(queue->write_end, message, size) == size)
        return true;
    subtract_pending(queue, size);
    return false;
}

/* Queues a notice of the lost messages, if there are any. Returns false if that is dropped too. */
static bool enqueue_notice(enum log_priority priority)
{
    unsigned long lost = atomic_exchange(&queue->lost, 0);
    if (!lost)
        return true;
    char notice[128];
    snprintf(notice, sizeof notice,
             "cmemprof-attach: warning: %lu %s lost here, because stderr did not keep up\n", lost,
             lost == 1 ? "message was" : "messages were");
    bool queued = enqueue(notice, priority);
    if (!queued)
        queue->lost += lost;
    return queued;
}

bool log_queue_put(const char *message, enum log_priority priority)
{
    if (!queue)
        return write_to_stderr(message);
    if (priority == LOG_IF_IDLE)
        return enqueue(message, priority);
    bool waits = queue->may_wait && !queue->pending;
    bool queued = enqueue_notice(priority) && enqueue(message, priority);
    queue->lost += !queued;
    if (waits)
        wait_until_empty(queue, clock_now() + PATIENCE);
    return queued;
}

void log_queue_allow_waiting(void)
{
    if (!queue)
        return;
    queue->may_wait = true;
    wait_until_empty(queue, clock_now() + PATIENCE);
}

void log_queue_limit_flush(void)
{
    if (queue)
        queue->must_exit = true;
}

static void drain(void)
{
    for (unsigned before; (before = queue->pending);) {
        wait_until_empty(queue, clock_now() + PATIENCE);
        if (queue->must_exit && queue->pending == before)
            return;
    }
}

void log_queue_flush(void)
{
    if (!queue)
        return;
    drain();
    if (!queue->pending && enqueue_notice(LOG_IMPORTANT))
        drain();
}
