/* The files are described in the kernel's admin-guide/cgroup-v2 and cgroup-v1/memory. */
#include "procfs/cgroup.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "procfs/cgroup_place.h"
#include "procfs/file.h"

/* cgroup v1 shows "no limit" as a huge number. Any limit from this value up counts as none. */
#define NO_LIMIT (UINT64_C(1) << 60)

/* How long an OOM kill can be matched with a process's death. A victim with much memory takes a
 * while to exit. */
#define OOM_KILL_WINDOW (30 * SECOND)

struct cgroup {
    char *membership; /* the text of /proc/PID/cgroup that led here */
    struct cgroup_place place;
    /* The directories of the cgroup and its ancestors that account memory, innermost first. */
    VEC(char *) levels;
    const char *limiting; /* the level with the lowest limit, or NULL */
    uint64_t limit;       /* or 0 */
    long oom_kills;       /* the kernel's count, when it was last read */
    long unclaimed;       /* kills that no ended process has been matched with */
    uint64_t last_kill;   /* when we last saw the count rise */
};

/* The number after `key` at the start of a line, or 0. An empty key gives the first line's
 * number. */
static uint64_t number_in(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line = line ? line + 1 : NULL) {
        if (text_starts_with(line, key))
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

/* The cgroup's limit at one level, or 0. Version 1 also gives the lowest limit of the levels above,
 * which is all that is known of those outside the mount. */
static uint64_t limit_at(const struct cgroup *cgroup, const char *level)
{
    bool is_top = level == cgroup->levels.items[cgroup->levels.count - 1];
    uint64_t limit = !cgroup->place.is_v1 ? read_number(level, "memory.max", "")
                     : is_top ? read_number(level, "memory.stat", "hierarchical_memory_limit ")
                              : read_number(level, "memory.limit_in_bytes", "");
    return limit < NO_LIMIT ? limit : 0;
}

/* Version 1 does not say how much of its kernel memory is reclaimable. Where there is much, nearly
 * all of it is: cached directory entries and inodes. */
static uint64_t usage_at(const struct cgroup *cgroup, const char *level)
{
    bool v1 = cgroup->place.is_v1;
    char *stat = procfs_read(NULL, "%s/memory.stat", level);
    uint64_t reclaimable = number_in(stat, v1 ? "total_active_file " : "active_file ") +
                           number_in(stat, v1 ? "total_inactive_file " : "inactive_file ") +
                           (v1 ? read_number(level, "memory.kmem.usage_in_bytes", "")
                               : number_in(stat, "slab_reclaimable "));
    uint64_t all = read_number(level, v1 ? "memory.usage_in_bytes" : "memory.current", "");
    free(stat);
    return all - min_u64(reclaimable, all);
}

static void list_levels(struct cgroup *cgroup)
{
    char *directory = xstring(cgroup->place.directory);
    for (char *end = strchr(directory, '\0'); end && end >= directory + cgroup->place.top;
         end = strrchr(directory, '/')) {
        *end = '\0';
        char *stat = xformat("%s/memory.stat", directory);
        if (access(stat, R_OK) == 0)
            VEC_PUSH(&cgroup->levels, xstring(directory));
        free(stat);
    }
    free(directory);
}

/* Of equal limits the outer one counts, since more is charged to it. */
void cgroup_read_limit(struct cgroup *cgroup)
{
    cgroup->limit = 0;
    VEC_EACH (level, &cgroup->levels) {
        uint64_t limit = limit_at(cgroup, *level);
        if (limit && (!cgroup->limit || limit <= cgroup->limit)) {
            cgroup->limiting = *level;
            cgroup->limit = limit;
        }
    }
}

struct cgroup *cgroup_open(const char *proc, pid_t tid, const char *membership)
{
    struct cgroup cgroup = {xstring(membership),
                            .place = cgroup_place_find(proc, tid, membership, "memory")};
    if (cgroup.place.directory)
        list_levels(&cgroup);
    cgroup_read_limit(&cgroup);
    cgroup_count_oom_kills(&cgroup);
    cgroup.unclaimed = 0;
    return xcopy(&cgroup, sizeof cgroup);
}

void cgroup_destroy(struct cgroup *cgroup)
{
    free(cgroup->membership);
    cgroup_place_release(&cgroup->place);
    VEC_EACH (level, &cgroup->levels)
        free(*level);
    VEC_FREE(&cgroup->levels);
    free(cgroup);
}

bool cgroup_matches(const struct cgroup *cgroup, const char *membership)
{
    return strcmp(cgroup->membership, membership) == 0;
}

bool cgroup_is_visible(const struct cgroup *cgroup)
{
    return cgroup->levels.count > 0;
}

bool cgroup_is_foreign(const struct cgroup *cgroup)
{
    return cgroup->place.is_foreign;
}

uint64_t cgroup_limit(const struct cgroup *cgroup)
{
    return cgroup->limit;
}

uint64_t cgroup_usage(const struct cgroup *cgroup)
{
    return usage_at(cgroup, cgroup->limiting);
}

uint64_t cgroup_room(const struct cgroup *cgroup)
{
    uint64_t room = UINT64_MAX;
    VEC_EACH (level, &cgroup->levels) {
        uint64_t limit = limit_at(cgroup, *level);
        if (limit)
            room = min_u64(room, limit - min_u64(usage_at(cgroup, *level), limit));
    }
    return room;
}

bool cgroup_dies_together(const struct cgroup *cgroup)
{
    VEC_EACH (level, &cgroup->levels) {
        if (read_number(*level, "memory.oom.group", ""))
            return true;
    }
    return false;
}

void cgroup_count_oom_kills(struct cgroup *cgroup)
{
    if (!cgroup_is_visible(cgroup))
        return;
    long kills = (long)read_number(cgroup->levels.items[0],
                                   cgroup->place.is_v1 ? "memory.oom_control" : "memory.events",
                                   "oom_kill ");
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
