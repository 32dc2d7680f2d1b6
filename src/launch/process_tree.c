#include "launch/process_tree.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "procfs/process.h"
#include "procfs/start_time.h"

static struct tree_member member_of(pid_t pid)
{
    return (struct tree_member){pid, procfs_start_ticks(pid)};
}

bool tree_member_exists(struct tree_member member)
{
    return procfs_start_ticks(member.pid) == member.start_ticks;
}

/* Returns whether the process is new. */
static bool mark_as_seen(struct process_tree *tree, struct tree_member member)
{
    const uint64_t *seen = map_find(&tree->seen, (uint64_t)member.pid);
    if (seen && *seen == member.start_ticks)
        return false;
    *(uint64_t *)map_insert(&tree->seen, (uint64_t)member.pid) = member.start_ticks;
    return true;
}

static void add_member(struct process_tree *tree, struct tree_member member)
{
    if (mark_as_seen(tree, member))
        VEC_PUSH(&tree->members, member);
}

void process_tree_add(struct process_tree *tree, pid_t pid)
{
    add_member(tree, member_of(pid));
}

/* The other children that we have by now are not the command's: a shell may have left us a `tee`.
 */
struct process_tree process_tree_begin(pid_t command)
{
    struct process_tree tree = {.seen = MAP_OF(uint64_t)};
    id_list ours = {0};
    process_tree_add(&tree, command);
    procfs_children(getpid(), &ours);
    VEC_EACH (child, &ours)
        mark_as_seen(&tree, member_of(*child));
    VEC_FREE(&ours);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return tree;
}

void process_tree_release(struct process_tree *tree)
{
    VEC_FREE(&tree->members);
    map_clear(&tree->seen);
}

static void add_children(struct process_tree *tree, pid_t parent)
{
    id_list children = {0};
    procfs_children(parent, &children);
    VEC_EACH (child, &children) {
        struct tree_member member = member_of(*child);
        if (member.start_ticks && procfs_live_thread(*child))
            add_member(tree, member);
    }
    VEC_FREE(&children);
}

/* Our own children are listed last, since a member may orphan its children at any time. */
void process_tree_complete(struct process_tree *tree)
{
    for (size_t i = 0; i < tree->members.count; i++) {
        if (tree_member_exists(tree->members.items[i]))
            add_children(tree, tree->members.items[i].pid);
    }
    add_children(tree, getpid());
}

/* A process with a pending SIGKILL cannot fork, so a round that finds nothing new is the last. */
pid_t process_tree_kill(struct process_tree *tree)
{
    pid_t spared = 0;
    for (size_t next = 0; next < tree->members.count;) {
        bool any_is_gone = false;
        for (; next < tree->members.count; next++) {
            struct tree_member member = tree->members.items[next];
            if (tree_member_exists(member) && kill(member.pid, SIGKILL) < 0 && errno == EPERM)
                spared = member.pid;
            else
                any_is_gone = true;
        }
        if (!any_is_gone) /* what we may not kill could go on forking for ever */
            break;
        process_tree_complete(tree);
    }
    return spared;
}
