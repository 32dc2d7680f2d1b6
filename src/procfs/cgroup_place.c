/* The kernel gives every cgroup's path, in /proc/TID/cgroup and in mountinfo, from the root of the
 * reader's cgroup namespace. A path outside that starts with "/..": see cgroup_namespaces(7). */
#include "procfs/cgroup_place.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/number.h"
#include "procfs/file.h"

struct search {
    pid_t tid;
    const char *path; /* after its leading "/.." parts */
    size_t ups;       /* how many of those it has */
    struct cgroup_place *place;
    const char *controller;
};

static bool lists_controller(const char *words, size_t length, const char *controller)
{
    char *padded = xformat(",%.*s,", (int)length, words);
    char *wanted = xformat(",%s,", controller);
    bool found = strstr(padded, wanted);
    free(wanted);
    free(padded);
    return found;
}

/* Finds the cgroup's path in /proc/PID/cgroup, whose lines are ID:CONTROLLERS:PATH. A v1
 * line that lists the controller wins over the v2 line. */
static char *find_path(const char *membership, const char *controller, bool *is_v1)
{
    char *path = NULL;
    for (const char *line = membership, *first; !*is_v1 && (first = strchr(line, ':'));) {
        size_t length = strcspn(first + 1, ":\n");
        const char *rest = first + 1 + length + (first[1 + length] == ':');
        *is_v1 = lists_controller(first + 1, length, controller);
        if (*is_v1 || length == 0) {
            free(path);
            path = xformat("%.*s", (int)strcspn(rest, "\n"), rest);
        }
        line = strchrnul(rest, '\n');
    }
    return path;
}

/* Moves `*path` past each leading "/..", and counts them. The root becomes "". */
static size_t take_ups(const char **path)
{
    size_t ups = 0;
    for (; strncmp(*path, "/..", 3) == 0 && ((*path)[3] == '/' || !(*path)[3]); *path += 3)
        ups++;
    *path += strcmp(*path, "/") == 0;
    return ups;
}

/* Takes the directory if the thread is in it. A mount may be hidden under another. */
static void try_directory(const struct search *search, const char *above, const char *rest)
{
    struct cgroup_place *place = search->place;
    char *tids =
        procfs_read(NULL, "%s%s/%s", above, rest, place->is_v1 ? "tasks" : "cgroup.threads");
    for (char *lines = tids, *line; !place->directory && (line = strsep(&lines, "\n"));) {
        if (number_at(line, 10) == (uint64_t)search->tid)
            place->directory = xformat("%s%s", above, rest);
    }
    free(tids);
}

/* For a mount whose root is above our namespace's. The path lacks the first `levels` names. */
static void try_each_below(const struct search *search, const char *point, size_t levels)
{
    struct buffer pattern = {0};
    buffer_printf(&pattern, "%s", point);
    while (levels--)
        buffer_printf(&pattern, "/*");
    buffer_append(&pattern, "", 1);
    glob_t found;
    if (glob((const char *)pattern.items, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc && !search->place->directory; i++)
            try_directory(search, found.gl_pathv[i], search->path);
        globfree(&found);
    }
    VEC_FREE(&pattern);
}

/* The mount at `point` shows the subtree of the hierarchy under `root`. */
static void try_mount(const struct search *search, const char *root, const char *point)
{
    size_t ups = take_ups(&root), length = strlen(root);
    const char *path = search->path;
    search->place->top = strlen(point);
    if (ups > search->ups && length == 0)
        try_each_below(search, point, ups - search->ups);
    else if (ups == search->ups && strncmp(path, root, length) == 0 &&
             (path[length] == '/' || !path[length]))
        try_directory(search, point, path + length);
}

/* The way through /proc/TID/root ends with the thread, so the mount is kept open. */
static void try_threads_mount(const struct search *search, const char *proc, const char *root,
                              const char *point)
{
    char *theirs = xformat("%s/%d/root%s", proc, search->tid, point);
    int mount = open(theirs, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(theirs);
    if (mount < 0)
        return;
    char *ours = xformat("%s/self/fd/%d", proc, mount);
    try_mount(search, root, ours);
    free(ours);
    if (search->place->directory)
        search->place->mount = mount;
    else
        close(mount);
}

static void try_mounts(const struct search *search, const char *proc, bool of_thread)
{
    bool is_v1 = search->place->is_v1;
    char *mounts = of_thread ? procfs_read(NULL, "%s/%d/mountinfo", proc, search->tid)
                             : procfs_read(NULL, "%s/self/mountinfo", proc);
    for (char *rest = mounts, *line; !search->place->directory && (line = strsep(&rest, "\n"));) {
        char root[1024], point[1024], type[16], options[256];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", root, point) != 2 ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
            strcmp(type, is_v1 ? "cgroup" : "cgroup2") != 0 ||
            (is_v1 && !lists_controller(options, strlen(options), search->controller)))
            continue;
        if (of_thread)
            try_threads_mount(search, proc, root, point);
        else
            try_mount(search, root, point);
    }
    free(mounts);
}

struct cgroup_place cgroup_place_find(const char *proc, pid_t tid, const char *membership,
                                      const char *controller)
{
    struct cgroup_place place = {.mount = -1};
    char *path = find_path(membership, controller, &place.is_v1);
    if (!path)
        return place;
    struct search search = {tid, path, .place = &place, .controller = controller};
    search.ups = take_ups(&search.path);
    place.is_foreign = search.ups > 0;
    try_mounts(&search, proc, false);
    if (!place.directory)
        try_mounts(&search, proc, true);
    free(path);
    return place;
}

void cgroup_place_release(struct cgroup_place *place)
{
    free(place->directory);
    if (place->mount >= 0)
        close(place->mount);
}
