#include "procfs/access_permission.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>

#define ADD_TO_CONTAINER                                                                           \
    "Give the container CAP_SYS_PTRACE: `docker run --cap-add SYS_PTRACE`, or SYS_PTRACE in a "    \
    "Kubernetes securityContext."
#define BECOME_ROOT_IN_CONTAINER                                                                   \
    "`docker exec --user 0`, or `kubectl debug --custom` with `runAsUser: 0`."
#define MODULE_MAY_FORBID "A security module such as SELinux or AppArmor may forbid it (see dmesg)."

static bool is_root(const struct access_evidence *evidence)
{
    return evidence->us.uid[ID_EFFECTIVE] == 0;
}

/* Whether we have CAP_SYS_PTRACE in the target's user namespace. */
static bool has_capability(const struct access_evidence *evidence)
{
    return evidence->in_namespace_that_we_control ||
           evidence->us.effective_capabilities & (UINT64_C(1) << CAP_SYS_PTRACE);
}

/* A container drops CAP_SYS_ADMIN from the bounding set, and by default CAP_SYS_PTRACE too. Docker
 * and Kubernetes give an added capability only to root. */
static const char *how_to_gain_capability(const struct access_evidence *evidence)
{
    if (is_root(evidence))
        return "Even root needs CAP_SYS_PTRACE for that. " ADD_TO_CONTAINER;
    if (!evidence->could_have_ptrace_capability)
        return ADD_TO_CONTAINER " It has an effect only for root: " BECOME_ROOT_IN_CONTAINER;
    if (!evidence->could_have_admin_capability)
        return "This container has CAP_SYS_PTRACE, but only for root. Run this as "
               "root: " BECOME_ROOT_IN_CONTAINER;
    return "Run this with sudo, or with CAP_SYS_PTRACE.";
}

/* `alternative` is a sentence after a space, or empty. */
static int ask_for_capability(const struct access_evidence *evidence, int result,
                              const char *alternative, struct failure *why)
{
    return remedy(why, result, "%s%s", how_to_gain_capability(evidence), alternative);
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

static int check_owner(const struct access_evidence *evidence, struct failure *why)
{
    uint64_t other;
    const char *kind;
    if (find_other_id(evidence->target.uid, evidence->us.uid[ID_REAL], &other))
        kind = "user (uid";
    else if (find_other_id(evidence->target.gid, evidence->us.gid[ID_REAL], &other))
        kind = "group (gid";
    else
        return 0;
    return fail(why, EPERM, "it belongs to another %s %" PRIu64 ")%s", kind, other,
                is_root(evidence) ? ", and CAP_SYS_PTRACE is missing" : "");
}

/* The rules that CAP_SYS_PTRACE lifts, other than Yama's. */
static int check_credentials(const struct access_evidence *evidence, struct failure *why)
{
    int result = check_owner(evidence, why);
    if (result == 0 && evidence->not_dumpable)
        result = fail(why, EPERM,
                      "it is not dumpable, as after a change of user or prctl(PR_SET_DUMPABLE, 0)");
    if (result == 0 &&
        evidence->target.permitted_capabilities & ~evidence->us.permitted_capabilities)
        result =
            fail(why, EPERM, "it has capabilities that we lack, and CAP_SYS_PTRACE is missing");
    return result < 0 ? ask_for_capability(evidence, result, "", why) : 0;
}

static int check_yama(const struct access_evidence *evidence, struct failure *why)
{
    if (evidence->yama == YAMA_ADMIN_ONLY)
        return ask_for_capability(
            evidence, fail(why, EPERM, "Yama lets only administrators trace (ptrace_scope is 2)"),
            " Or lower the sysctl kernel.yama.ptrace_scope.", why);
    /* The target may have named us with PR_SET_PTRACER, which only the kernel's answer shows. */
    if (evidence->yama == YAMA_DESCENDANTS && !evidence->is_our_descendant &&
        evidence->read != ACCESS_DENIED)
        return ask_for_capability(
            evidence,
            fail(why, EPERM, "Yama lets a process trace only its descendants (ptrace_scope is 1)"),
            " Or start it with `cmemprof-attach -- COMMAND`, or run "
            "`sysctl kernel.yama.ptrace_scope=0` on the host.",
            why);
    return 0;
}

static int refuse_for_unseen_rule(const struct access_evidence *evidence, struct failure *why)
{
    if (evidence->read == ACCESS_DENIED && is_root(evidence) && !has_capability(evidence))
        return remedy(why,
                      fail(why, EPERM, "the kernel denies access, and CAP_SYS_PTRACE is missing"),
                      "It may not be dumpable, as after prctl(PR_SET_DUMPABLE, 0), or a security "
                      "module may forbid it. " ADD_TO_CONTAINER);
    return remedy(why,
                  fail(why, EPERM, "the kernel denies access, although our credentials allow it"),
                  MODULE_MAY_FORBID " Try as root on the host.");
}

/* Finds the rule by which the kernel has denied access. */
static int find_rule(const struct access_evidence *evidence, struct failure *why)
{
    if (evidence->yama >= YAMA_NOBODY)
        return remedy(why, fail(why, EPERM, "Yama forbids all tracing (ptrace_scope is 3)"),
                      "Lower kernel.yama.ptrace_scope in /etc/sysctl.d and reboot: it cannot be "
                      "lowered while the system runs.");
    if (evidence->selinux_denies_ptrace)
        return remedy(why, fail(why, EPERM, "SELinux forbids tracing (deny_ptrace is on)"),
                      "Turn it off with `sudo setsebool deny_ptrace off`.");
    if (evidence->outside_our_namespace && evidence->read != ACCESS_GRANTED)
        return remedy(why, fail(why, EPERM, "it is outside our user namespace"),
                      "Run this in its container, or on the host.");
    int result = 0;
    if (!has_capability(evidence) && evidence->read != ACCESS_GRANTED)
        result = check_credentials(evidence, why);
    if (!has_capability(evidence) && result == 0)
        result = check_yama(evidence, why);
    return result < 0 ? result : refuse_for_unseen_rule(evidence, why);
}

int access_permission_check(const struct access_evidence *evidence, struct failure *why)
{
    bool denied = evidence->read == ACCESS_DENIED || evidence->attach == ACCESS_DENIED ||
                  evidence->yama >= YAMA_NOBODY;
    return denied ? find_rule(evidence, why) : 0;
}

int access_permission_explain(const struct access_evidence *evidence, struct failure *why)
{
    if (evidence->attach != ACCESS_GRANTED)
        return find_rule(evidence, why);
    /* /proc shows a tracer in an outer pid namespace as none. */
    return remedy(why, fail(why, EPERM, "the kernel refused, although we have permission"),
                  "It may be traced from outside this container, or another tracer may have had "
                  "it for a moment. Try again.");
}
