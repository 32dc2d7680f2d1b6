/* long_write CALL: for each input line, says "calling", writes 1 MiB to its stderr with one
 * blocking write(), writev() or sendfile(), and says whether that wrote it all. */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "target.h"

static ssize_t write_by(const char *call, char *bytes, size_t size)
{
    if (strcmp(call, "write") == 0)
        return write(STDERR_FILENO, bytes, size);
    if (strcmp(call, "writev") == 0)
        return writev(STDERR_FILENO, &(struct iovec){bytes, size}, 1);
    int file = memfd_create("source", 0);
    CHECK(ftruncate(file, (off_t)size) == 0);
    return sendfile(STDERR_FILENO, file, NULL, size);
}

int main(int argc, char **argv)
{
    static char bytes[1 << 20];

    CHECK(argc == 2);
    for (say("ready"); wait_for_line();) {
        say("calling");
        say(write_by(argv[1], bytes, sizeof bytes) == sizeof bytes ? "whole" : "short");
    }
    return 0;
}
