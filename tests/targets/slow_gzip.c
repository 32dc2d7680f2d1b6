/* An LD_PRELOAD library that makes the first profile that is compressed take 11 seconds. */
#include <dlfcn.h>

#include "target.h"

int deflateEnd(void *stream)
{
    static bool has_slept;

    if (!has_slept) {
        write_line(STDERR_FILENO, "slow_gzip: sleeping");
        sleep(11);
    }
    has_slept = true;
    return ((typeof(deflateEnd) *)dlsym(RTLD_NEXT, "deflateEnd"))(stream);
}
