/* Each round reads a pipe through io_uring, whose polling thread and worker belong to the kernel.
 * The main thread has exited, so the polling thread is the oldest one left. */
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workers.h"

static struct io_uring_params layout = {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1};
static int ring, ends[2];
static char *queues;
static struct io_uring_sqe *request;

static _Atomic unsigned *word(unsigned offset)
{
    return (_Atomic unsigned *)(queues + offset);
}

static void submit_read(char *byte) // NOLINT(readability-non-const-parameter): the kernel writes it
{
    *request = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                     .flags = IOSQE_ASYNC,
                                     .fd = ends[0],
                                     .addr = (size_t)byte,
                                     .len = 1,
                                     .off = -1};
    ++*word(layout.sq_off.tail);
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) >= 0);
}

static int await_result(void)
{
    CHECK(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
    const struct io_uring_cqe *results = (struct io_uring_cqe *)(queues + layout.cq_off.cqes);
    return results[(*word(layout.cq_off.head))++ % layout.cq_entries].res;
}

static void *serve(void *unused)
{
    char byte = 0;

    submit_read(&byte);
    for (say("ready"); wait_for_line(); say("done")) {
        CHECK(write(ends[1], "x", 1) == 1 && await_result() == 1 && byte == 'x');
        byte = 0;
        allocate_round();
        submit_read(&byte);
    }
    _exit(0);
    return unused;
}

int main(void)
{
    ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    CHECK(ring >= 0 && pipe(ends) == 0);
    queues = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    request = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(queues != MAP_FAILED && request != MAP_FAILED);
    start_thread(serve, NULL);
    pthread_exit(NULL);
}
