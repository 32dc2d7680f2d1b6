/* long_write CALL: for each input line, says "calling", writes 1 MiB to its stderr with one
 * blocking write() or writev(), and says whether that wrote it all. */
#include "target.h"

int main(int argc, char **argv)
{
    static char bytes[1 << 20];

    CHECK(argc == 2);
    for (say("ready"); wait_for_line();) {
        say("calling");
        ssize_t count = strcmp(argv[1], "write") == 0
                            ? write(STDERR_FILENO, bytes, sizeof bytes)
                            : writev(STDERR_FILENO, &(struct iovec){bytes, sizeof bytes}, 1);
        say(count == sizeof bytes ? "whole" : "short");
    }
    return 0;
}
