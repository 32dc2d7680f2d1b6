#include "launch/process_tree.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/map.h"
#include "procfs/process.h"

static void mark(struct map *known, const id_list *pids)
{
    VEC_EACH (pid, pids)
        map_insert(known, (uint64_t)*pid);
}

static void add_children(id_list *tree, struct map *known, pid_t parent)
{
    id_list children = {0};
    procfs_children(parent, &children);
    VEC_EACH (child, &children) {
        if (!map_find(known, (uint64_t)*child) && procfs_live_thread(*child))
            VEC_PUSH(tree, *child);
    }
    mark(known, &children);
    VEC_FREE(&children);
}

static void add_descendants(id_list *tree, struct map *known)
{
    for (size_t i = 0; i < tree->count; i++)
        add_children(tree, known, tree->items[i]);
}

void process_tree_complete(id_list *tree)
{
    struct map known = MAP_OF(bool);
    mark(&known, tree);
    add_descendants(tree, &known);
    map_clear(&known);
}

/* A process with a pending SIGKILL cannot fork, so a round that finds nothing new is the last. The
 * children of one that has died by then have come to us, as their subreaper. Those that we had
 * before are not the command's: a shell may have left us a `tee`. */
pid_t process_tree_kill(id_list *tree)
{
    struct map known = MAP_OF(bool);
    id_list ours = {0};
    procfs_children(getpid(), &ours);
    mark(&known, &ours);
    mark(&known, tree);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t spared = 0;
    for (size_t next = 0; next < tree->count;) {
        bool any_was_killed = false;
        for (; next < tree->count; next++) {
            if (kill(tree->items[next], SIGKILL) < 0 && errno == EPERM)
                spared = tree->items[next];
            else
                any_was_killed = true;
        }
        if (!any_was_killed) /* what we may not kill could go on forking for ever */
            break;
        add_descendants(tree, &known);
        add_children(tree, &known, getpid());
    }
    VEC_FREE(&ours);
    map_clear(&known);
    return spared;
}
