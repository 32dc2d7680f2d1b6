#include "procfs/access_permission.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "base/number.h"
#include "procfs/file.h"
#include "procfs/status.h"

#define GAIN_CAPABILITY "Run this with sudo, or with CAP_SYS_PTRACE"
#define ADD_TO_CONTAINER                                                                           \
    "Give it CAP_SYS_PTRACE: `docker run --cap-add SYS_PTRACE`, or SYS_PTRACE in a Kubernetes "    \
    "securityContext."

enum yama_scope {
    YAMA_OFF,
    YAMA_DESCENDANTS,
    YAMA_ADMIN_ONLY,
    YAMA_NOBODY,
};

struct credentials {
    struct status status;
    ino_t user_namespace; /* 0 if we may not see it */
    bool dumpable;
};

struct access_context {
    struct credentials us, target;
    uint64_t yama;
};

static bool stat_in(const char *directory, const char *name, struct stat *file)
{
    char *path = xformat("%s/%s", directory, name);
    bool found = stat(path, file) == 0;
    free(path);
    return found;
}

static bool read_credentials(const char *directory, struct credentials *credentials)
{
    struct stat file, namespace;
    if (!stat_in(directory, "status", &file))
        return false;
    struct status status = status_read_in("%s", directory);
    *credentials = (struct credentials){
        .status = status,
        .user_namespace = stat_in(directory, "ns/user", &namespace) ? namespace.st_ino : 0,
        /* Root owns the /proc files of a process that is not dumpable or has no memory left. */
        .dumpable = file.st_uid == status.uid[ID_EFFECTIVE] || !status.has_memory,
    };
    return !status.error;
}

static bool read_access_context(const char *proc, const char *thread,
                                struct access_context *context)
{
    char *scope = procfs_read(NULL, "%s/sys/kernel/yama/ptrace_scope", proc);
    context->yama = number_at(scope, 10); /* YAMA_OFF if there is no such file */
    free(scope);

    char *self = xformat("%s/self", proc);
    bool known = read_credentials(self, &context->us) && read_credentials(thread, &context->target);
    free(self);
    return known;
}

static bool has_capability(const struct credentials *credentials)
{
    return credentials->status.effective_capabilities & (UINT64_C(1) << CAP_SYS_PTRACE);
}

/* Whether the target is in another user namespace, which we may own. A namespace's owner, as of a
 * rootless container, has every capability in it. */
static bool may_own_namespace(const struct access_context *context)
{
    ino_t theirs = context->target.user_namespace;
    return theirs && theirs != context->us.user_namespace;
}

/* Finds one of `ids` that is not `ours`. */
static bool find_other_id(const uint64_t ids[ID_KINDS], uint64_t ours, uint64_t *other)
{
    for (int kind = 0; kind < ID_KINDS; kind++) {
        *other = ids[kind];
        if (*other != ours)
            return true;
    }
    return false;
}

/* Adds the remedy for a missing CAP_SYS_PTRACE. Root lacks it only where it was dropped, as in a
 * container, and there sudo does not help. */
static int ask_for_capability(const struct access_context *context, int result,
                              const char *alternative, struct failure *why)
{
    if (context->us.status.uid[ID_EFFECTIVE] == 0)
        return remedy(why, result, "This process is root without its capabilities. %s",
                      ADD_TO_CONTAINER);
    return remedy(why, result, GAIN_CAPABILITY "%s.", alternative);
}

static int check_owner(const struct access_context *context, struct failure *why)
{
    const struct status *us = &context->us.status, *target = &context->target.status;
    uint64_t other;
    const char *kind;
    if (find_other_id(target->uid, us->uid[ID_REAL], &other))
        kind = "user (uid";
    else if (find_other_id(target->gid, us->gid[ID_REAL], &other))
        kind = "group (gid";
    else
        return 0;

    if (us->uid[ID_EFFECTIVE] == 0)
        return remedy(why,
                      fail(why, EPERM,
                           "CAP_SYS_PTRACE is missing, which even root needs to trace "
                           "a process that is not its own"),
                      ADD_TO_CONTAINER);
    return remedy(why, fail(why, EPERM, "it belongs to another %s %" PRIu64 ")", kind, other),
                  GAIN_CAPABILITY ".");
}

static int check_rules(const struct access_context *context, struct failure *why)
{
    if (context->yama >= YAMA_NOBODY)
        return remedy(why, fail(why, EPERM, "Yama forbids all tracing (ptrace_scope is 3)"),
                      "Lower kernel.yama.ptrace_scope in /etc/sysctl.d and reboot: it cannot be "
                      "lowered while the system runs.");
    if (has_capability(&context->us) || may_own_namespace(context))
        return 0;

    int result = check_owner(context, why);
    if (result < 0)
        return result;
    if (!context->target.dumpable) {
        result = fail(why, EPERM,
                      "it is not dumpable: it has changed its user, or called "
                      "prctl(PR_SET_DUMPABLE, 0)");
        return ask_for_capability(context, result, "", why);
    }
    if (context->target.status.permitted_capabilities &
        ~context->us.status.permitted_capabilities) {
        result =
            fail(why, EPERM, "it has capabilities that we lack, and CAP_SYS_PTRACE is missing");
        return ask_for_capability(context, result, "", why);
    }
    if (context->yama == YAMA_ADMIN_ONLY) {
        result = fail(why, EPERM, "Yama lets only administrators trace (ptrace_scope is 2)");
        return ask_for_capability(context, result, "", why);
    }
    return 0;
}

int access_permission_check(const char *proc, const char *thread, struct failure *why)
{
    struct access_context context;
    return read_access_context(proc, thread, &context) ? check_rules(&context, why) : 0;
}

static int refuse_for_unknown_cause(bool filtered, struct failure *why)
{
    return remedy(why, fail(why, EPERM, "the kernel does not permit it"),
                  "%sSELinux or AppArmor may forbid it (see dmesg), or it may belong to, or be "
                  "traced from, an outer namespace. Try as root on the host.",
                  filtered ? "Our seccomp filter may block ptrace. " : "");
}

int access_permission_explain(const char *proc, const char *thread, struct failure *why)
{
    struct access_context context;
    if (!read_access_context(proc, thread, &context))
        return refuse_for_unknown_cause(false, why);
    int result = check_rules(&context, why);
    if (result < 0)
        return result;
    if (has_capability(&context.us))
        return refuse_for_unknown_cause(context.us.status.seccomp_mode != 0, why);

    if (context.yama == YAMA_DESCENDANTS) {
        result =
            fail(why, EPERM, "Yama lets a process trace only its descendants (ptrace_scope is 1)");
        return ask_for_capability(&context, result,
                                  ", or after `sudo sysctl kernel.yama.ptrace_scope=0`", why);
    }
    /* Root owns the /proc files of a root process whether or not it is dumpable, so check_rules()
     * cannot detect that case. It is the likely cause here. */
    if (context.us.status.uid[ID_EFFECTIVE] == 0)
        return remedy(why, fail(why, EPERM, "CAP_SYS_PTRACE is missing"), ADD_TO_CONTAINER);
    return refuse_for_unknown_cause(context.us.status.seccomp_mode != 0, why);
}
