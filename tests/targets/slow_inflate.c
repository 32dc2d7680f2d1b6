/* An LD_PRELOAD library that holds a process for ever when it first inflates something, as libelf
 * does with a compressed DWARF section. */
#include "target.h"

int inflate(void *stream, int flush)
{
    (void)stream, (void)flush;
    write_line(STDERR_FILENO, "slow_inflate: waiting");
    for (;;)
        pause();
}
