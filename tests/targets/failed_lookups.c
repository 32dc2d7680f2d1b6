/* failed_lookups DIRECTORY COUNT: looks up that many long names that the directory lacks. The
 * kernel caches each, in memory that it charges to the cgroup and can take back. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "target.h"

int main(int argc, char **argv)
{
    CHECK(argc == 3 && chdir(argv[1]) == 0);
    char name[256];
    int pid = getpid();

    memset(name, 'x', sizeof name);
    name[sizeof name - 1] = '\0';
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        name[snprintf(name, sizeof name, "%d-%ld", pid, left)] = '-';
        CHECK(access(name, F_OK) < 0);
    }
    return 0;
}
