/* disk_readers DEVICE: four threads read the device past the page cache, for ever. */
#include <fcntl.h>

#include "workers.h"

enum {
    READERS = 4,
    BLOCK = 4096
};

static void *read_for_ever(void *device)
{
    _Alignas(BLOCK) char block[BLOCK];
    int descriptor = open(device, O_RDONLY | O_DIRECT | O_CLOEXEC);

    for (;;)
        CHECK(pread(descriptor, block, sizeof block, 0) == sizeof block);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int i = 0; i < READERS; i++)
        start_thread(read_for_ever, argv[1]);
    say("ready");
    serve_rounds();
    _exit(0);
}
