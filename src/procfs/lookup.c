#include "procfs/lookup.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "procfs/start_time.h"
#include "procfs/status.h"

#define PROCESSES_SHOWN 8
#define AWAIT_POLL_MILLISECONDS 100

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

static int list_named(const char *name, id_list *found, struct failure *why)
{
    id_list everyone = {0};
    int result = procfs_list_ids("/proc", &everyone);
    if (result < 0)
        return fail(why, -result, "cannot list the processes: %s", strerror(-result));
    VEC_EACH (each, &everyone) {
        if (*each != getpid() && has_name(*each, name))
            VEC_PUSH(found, *each);
    }
    VEC_FREE(&everyone);
    return 0;
}

/* Frees `found`. */
static int take_only(id_list *found, const char *name, pid_t *pid, struct failure *why)
{
    int result = 0;
    char *list = lookup_describe(found);
    if (found->count == 1)
        *pid = found->items[0];
    else if (found->count)
        result = remedy(
            why,
            fail(why, EINVAL, "%zu processes are named '%.200s': %s", found->count, name, list),
            "Give one of these pids.");
    else
        result = remedy(why, fail(why, ESRCH, "no process is named '%.200s'", name),
                        "Look it up with ps or pgrep, and give its pid.");
    free(list);
    VEC_FREE(found);
    return result;
}

int lookup_process(const char *name, pid_t *pid, struct failure *why)
{
    id_list found = {0};
    int result = list_named(name, &found, why);
    return result < 0 ? result : take_only(&found, name, pid, why);
}

/* A server is older than its workers, and than a health check that runs the same program. Within
 * one clock tick, the lower pid counts as the older. Returns 0 if all have ended. */
static pid_t find_oldest(const id_list *pids)
{
    pid_t oldest = 0;
    uint64_t earliest = UINT64_MAX;
    VEC_EACH (each, pids) {
        uint64_t start = procfs_start_ticks(*each);
        if (start && start < earliest) {
            oldest = *each;
            earliest = start;
        }
    }
    return oldest;
}

int lookup_await_process(const char *name, pid_t *pid, struct failure *why)
{
    for (bool is_first = true;; is_first = false) {
        id_list found = {0};
        int result = list_named(name, &found, why);
        if (result < 0)
            return result;
        *pid = find_oldest(&found);
        VEC_FREE(&found);
        if (*pid)
            return 0;
        if (is_first)
            log_info("waiting for a process named '%.200s'", name);
        poll(NULL, 0, AWAIT_POLL_MILLISECONDS);
    }
}
