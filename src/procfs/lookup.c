#include "procfs/lookup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PROCESSES_SHOWN 8

/* The kernel truncates comm to 15 bytes, so argv[0] is compared too. Zombies and kernel threads
 * have no command line, and never match. */
static bool has_name(pid_t pid, const char *name)
{
    char *program = procfs_read(NULL, "/proc/%d/cmdline", pid), *own_name = procfs_name(pid);
    bool found = program && program[0] &&
                 (strcmp(own_name, name) == 0 || strcmp(program, name) == 0 ||
                  strcmp(basename(program), name) == 0);
    free(program);
    free(own_name);
    return found;
}

char *lookup_describe(const id_list *pids)
{
    char *list = xstring("");
    for (size_t i = 0; i < pids->count && i <= PROCESSES_SHOWN; i++) {
        char *name = procfs_name(pids->items[i]);
        char *longer = i == PROCESSES_SHOWN
                           ? xformat("%s and %zu more", list, pids->count - i)
                           : xformat("%s%s%d (%s)", list, i ? ", " : "", pids->items[i], name);
        free(name);
        free(list);
        list = longer;
    }
    return list;
}

int lookup_process(const char *name, pid_t *pid, struct failure *why)
{
    id_list found = {0};
    id_list everyone = {0};
    int result = procfs_list_ids("/proc", &everyone);
    if (result < 0)
        return fail(why, -result, "cannot list the processes: %s", strerror(-result));
    VEC_EACH (each, &everyone) {
        if (*each != getpid() && has_name(*each, name))
            VEC_PUSH(&found, *each);
    }
    VEC_FREE(&everyone);

    char *list = lookup_describe(&found);
    if (found.count == 1)
        *pid = found.items[0];
    else if (found.count)
        result = remedy(
            why, fail(why, EINVAL, "%zu processes are named '%.200s': %s", found.count, name, list),
            "Give one of these pids.");
    else
        result = remedy(why, fail(why, ESRCH, "no process is named '%.200s'", name),
                        "Look it up with ps or pgrep, and give its pid.");
    free(list);
    VEC_FREE(&found);
    return result;
}
