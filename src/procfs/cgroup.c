/* The files are described in the kernel's admin-guide/cgroup-v2 and cgroup-v1/memory. */
#include "procfs/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "procfs/file.h"

/* cgroup v1 shows "no limit" as a huge number. Any limit from this value up counts as none. */
#define NO_LIMIT (UINT64_C(1) << 60)

/* How long an OOM kill can be matched with a process's death. A victim with much memory takes a
 * while to exit. */
#define OOM_KILL_WINDOW (30 * SECOND)

struct cgroup {
    char *membership; /* the text of /proc/PID/cgroup that led here */
    bool is_v1;
    char *directory;
    char *limiting;     /* the directory, this or one above, with the lowest limit; or NULL */
    uint64_t limit;     /* or 0 */
    long oom_kills;     /* the kernel's count, when it was last read */
    long unclaimed;     /* kills that no ended process has been matched with */
    uint64_t last_kill; /* when we last saw the count rise */
};

static bool lists_memory(const char *words, size_t length)
{
    char *padded = xformat(",%.*s,", (int)length, words);
    bool found = strstr(padded, ",memory,");
    free(padded);
    return found;
}

/* Finds the memory cgroup's path in /proc/PID/cgroup, whose lines are ID:CONTROLLERS:PATH. A v1
 * line that lists the memory controller wins over the v2 line. */
static char *find_path(const char *membership, bool *is_v1)
{
    char *path = NULL;
    for (const char *line = membership, *first; !*is_v1 && (first = strchr(line, ':'));) {
        size_t length = strcspn(first + 1, ":\n");
        const char *rest = first + 1 + length + (first[1 + length] == ':');
        *is_v1 = lists_memory(first + 1, length);
        if (*is_v1 || length == 0) {
            free(path);
            path = xformat("%.*s", (int)strcspn(rest, "\n"), rest);
        }
        line = strchrnul(rest, '\n');
    }
    return path;
}

/* Finds the directory of cgroup `path` from mountinfo. In a container, the mount shows only a
 * subtree of the hierarchy. `*top` gets the length of the mount point. */
static char *find_directory(const char *proc, const char *path, bool is_v1, size_t *top)
{
    char *mounts = procfs_read(NULL, "%s/self/mountinfo", proc), *directory = NULL;
    for (char *rest = mounts, *line; !directory && (line = strsep(&rest, "\n"));) {
        char root[1024], point[1024], type[16], options[256];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, point) != 2 ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
            strcmp(type, is_v1 ? "cgroup" : "cgroup2") != 0 ||
            (is_v1 && !lists_memory(options, strlen(options))))
            continue;
        size_t skipped = strcmp(root, "/") == 0 ? 0 : strlen(root);
        if (strncmp(path, root, skipped) == 0 && (path[skipped] == '/' || !path[skipped]) &&
            !strstr(path, "/.."))
            directory =
                xformat("%s%s", point, strcmp(path + skipped, "/") == 0 ? "" : path + skipped);
        *top = strlen(point);
    }
    free(mounts);
    return directory;
}

/* The number after `key` at the start of a line, or 0. An empty key gives the first line's
 * number. */
static uint64_t number_in(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line = line ? line + 1 : NULL) {
        if (strncmp(line, key, strlen(key)) == 0)
            return number_at(line + strlen(key), 10);
    }
    return 0;
}

static uint64_t read_number(const char *directory, const char *file, const char *key)
{
    char *text = procfs_read(NULL, "%s/%s", directory, file);
    uint64_t number = number_in(text, key);
    free(text);
    return number;
}

static void find_limit(struct cgroup *cgroup, size_t top)
{
    char *directory = xstring(cgroup->directory);
    for (char *end = strchr(directory, '\0'); end && end >= directory + top;
         end = strrchr(directory, '/')) {
        *end = '\0';
        uint64_t limit =
            read_number(directory, cgroup->is_v1 ? "memory.limit_in_bytes" : "memory.max", "");
        if (limit && limit < (cgroup->limit ? cgroup->limit : NO_LIMIT)) {
            free(cgroup->limiting);
            cgroup->limiting = xstring(directory);
            cgroup->limit = limit;
        }
    }
    free(directory);
}

struct cgroup *cgroup_open(const char *proc, const char *membership)
{
    struct cgroup cgroup = {0};
    size_t top = 0;
    char *path = find_path(membership, &cgroup.is_v1);
    cgroup.directory = path ? find_directory(proc, path, cgroup.is_v1, &top) : NULL;
    free(path);
    if (!cgroup.directory)
        return NULL;
    cgroup.membership = xstring(membership);
    find_limit(&cgroup, top);
    cgroup_count_oom_kills(&cgroup);
    cgroup.unclaimed = 0;
    return xcopy(&cgroup, sizeof cgroup);
}

void cgroup_destroy(struct cgroup *cgroup)
{
    free(cgroup->membership);
    free(cgroup->directory);
    free(cgroup->limiting);
    free(cgroup);
}

bool cgroup_matches(const struct cgroup *cgroup, const char *membership)
{
    return strcmp(cgroup->membership, membership) == 0;
}

uint64_t cgroup_limit(const struct cgroup *cgroup)
{
    return cgroup->limit;
}

uint64_t cgroup_usage(const struct cgroup *cgroup)
{
    bool v1 = cgroup->is_v1;
    char *stat = procfs_read(NULL, "%s/memory.stat", cgroup->limiting);
    uint64_t cache = number_in(stat, v1 ? "total_active_file " : "active_file ") +
                     number_in(stat, v1 ? "total_inactive_file " : "inactive_file ");
    uint64_t all =
        read_number(cgroup->limiting, v1 ? "memory.usage_in_bytes" : "memory.current", "");
    free(stat);
    return all - min_u64(cache, all);
}

void cgroup_count_oom_kills(struct cgroup *cgroup)
{
    long kills = (long)read_number(
        cgroup->directory, cgroup->is_v1 ? "memory.oom_control" : "memory.events", "oom_kill ");
    if (clock_now() - cgroup->last_kill > OOM_KILL_WINDOW)
        cgroup->unclaimed = 0;
    if (kills <= cgroup->oom_kills)
        return;
    cgroup->unclaimed += kills - cgroup->oom_kills;
    cgroup->oom_kills = kills;
    cgroup->last_kill = clock_now();
}

bool cgroup_claim_oom_kill(struct cgroup *cgroup)
{
    if (!cgroup)
        return false;
    cgroup_count_oom_kills(cgroup);
    bool found = cgroup->unclaimed > 0;
    cgroup->unclaimed -= found;
    return found;
}
