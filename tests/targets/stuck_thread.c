/* A process with a thread that does not stop for a tracer. Each input line is a command:
 *
 *   sleep      a new thread sleeps uninterruptibly in the kernel, as on a slow disk
 *   allocate   the same, inside a call of own_allocator()
 *   vfork      a new thread waits for a vfork child that does not go on
 *   wake       let that thread finish, and wait for it
 *   main       the main thread sleeps so; a child says its pid, and killing it ends the sleep
 *   idle       a new thread sleeps as usual, for ever
 *   go         one round in the main thread
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workers.h"

static char *page;
static int faults, release[2], is_stuck[2];

static void make_missing_page(void)
{
    page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
    struct uffdio_register range = {{(size_t)page, getpagesize()}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
}

static void wait_until_readable(int descriptor)
{
    CHECK(poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1) == 1);
}

/* The kernel's own access to the page waits until `faults` is closed, and only SIGKILL ends that.
 */
static void *sleep_in_kernel(void *unused)
{
    char byte = 1;

    CHECK(process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){page, 1}, 1,
                           0) == 1 &&
          byte == 0);
    return unused;
}

NOINLINE void *own_allocator(size_t size);
void *own_allocator(size_t size)
{
    sleep_in_kernel(NULL);
    return keep(page + size);
}

static void *sleep_in_allocator(void *unused)
{
    CHECK(own_allocator(1) == page + 1);
    return unused;
}

static void *wait_in_vfork(void *unused)
{
    pid_t child = vfork(); /* NOLINT(*vfork): the call under test */

    // NOLINTBEGIN(*Vfork): the child only makes system calls
    if (child == 0) {
        close(release[1]);
        write_line(is_stuck[1], "");
        wait_until_readable(release[0]);
        _exit(0);
    }
    // NOLINTEND(*Vfork)
    expect_success(child);
    return unused;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* A child keeps `faults` open until it is signalled. */
static void sleep_in_main_thread(void)
{
    char pid[16];

    make_missing_page();
    pid_t child = fork();
    if (child == 0) {
        wait_until_readable(faults);
        CHECK(snprintf(pid, sizeof pid, "%d", getpid()) > 0);
        say(pid);
        pause();
    }
    close(faults);
    sleep_in_kernel(NULL);
}

static void obey(const char *command)
{
    static pthread_t thread;

    if (strcmp(command, "sleep") == 0 || strcmp(command, "allocate") == 0) {
        make_missing_page();
        thread = start_thread(command[0] == 's' ? sleep_in_kernel : sleep_in_allocator, NULL);
        wait_until_readable(faults);
    } else if (strcmp(command, "vfork") == 0) {
        CHECK(pipe(release) == 0 && pipe(is_stuck) == 0);
        faults = release[1];
        thread = start_thread(wait_in_vfork, NULL);
        wait_until_readable(is_stuck[0]);
    } else if (strcmp(command, "wake") == 0) {
        CHECK(close(faults) == 0 && pthread_join(thread, NULL) == 0);
    } else if (strcmp(command, "idle") == 0) {
        start_thread(idle, NULL);
    } else if (strcmp(command, "main") == 0) {
        sleep_in_main_thread();
    } else {
        allocate_round();
    }
}

int main(void)
{
    char command[16];

    for (say("ready"); read_line(command, sizeof command); say("done"))
        obey(command);
    return 0;
}
