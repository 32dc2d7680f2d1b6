/* For each line, calls malloc from generated code, which /tmp/perf-PID.map names "generated". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "machine.h"

static const code_unit CODE[] = {CALL_THROUGH};

int main(void)
{
    void *code =
        mmap(NULL, sizeof CODE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, CODE, sizeof CODE);
    publish_code(code, sizeof CODE);
    CHECK(mprotect(code, sizeof CODE, PROT_READ | PROT_EXEC) == 0);

    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%lx %zx generated\n", (unsigned long)code, sizeof CODE) > 0);
    CHECK(fclose(map) == 0);

    void *(*call)(size_t, void *(*)(size_t)) = (void *(*)(size_t, void *(*)(size_t)))code;
    for (say("ready"); wait_for_line(); say("done"))
        keep(call(100, malloc));
    return 0;
}
