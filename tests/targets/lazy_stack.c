/* The rounds are served by a thread whose stack is the start of a larger area. Another thread fills
 * that area's pages on demand, through a userfaultfd. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workers.h"

enum {
    STACK_SIZE = 128 << 10,
    AREA_SIZE = 1 << 20
};

static int faults;

static void *fill_pages(void *unused)
{
    uint64_t page = (uint64_t)getpagesize();

    for (struct uffd_msg fault; read(faults, &fault, sizeof fault) == sizeof fault;)
        ioctl(faults, UFFDIO_ZEROPAGE,
              &(struct uffdio_zeropage){.range = {fault.arg.pagefault.address & -page, page}});
    return unused;
}

static void *serve(void *unused)
{
    say("ready");
    serve_rounds();
    _exit(0);
    return unused;
}

int main(void)
{
    char *area = mmap(NULL, AREA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(size_t)area, AREA_SIZE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    pthread_attr_t attributes;
    pthread_t thread;

    faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    start_thread(fill_pages, NULL);
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstack(&attributes, area, STACK_SIZE) == 0);
    CHECK(pthread_create(&thread, &attributes, serve, NULL) == 0);
    return pthread_join(thread, NULL);
}
