#include "base/wakeup.h"

#include <errno.h>
#include <sys/eventfd.h>

int wakeup_open(struct failure *why)
{
    int wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return wakeup < 0 ? fail_errno(why, "cannot create an eventfd") : wakeup;
}

void wakeup_send(int wakeup)
{
    int error = errno;
    eventfd_write(wakeup, 1);
    errno = error;
}

void wakeup_clear(int wakeup)
{
    eventfd_t count;
    eventfd_read(wakeup, &count);
}
