/* An LD_PRELOAD library that refuses the ioctl PROCMAP_QUERY, as kernels before 6.11 do. */
#include <errno.h>
#include <linux/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int descriptor, unsigned long request, void *argument);

int ioctl(int descriptor, unsigned long request, void *argument)
{
    if (_IOC_TYPE(request) != 'f' || _IOC_NR(request) != 17)
        return (int)syscall(SYS_ioctl, descriptor, request, argument);
    errno = ENOTTY;
    return -1;
}
