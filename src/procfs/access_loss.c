#include "procfs/access_loss.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "procfs/memory.h"
#include "procfs/status.h"

int access_loss_check(pid_t tid, struct failure *why)
{
    char byte;
    int result = memory_read(tid, 0, &byte, 1); /* the permission is checked before the address */
    if (result == 0 || result == -EFAULT)
        return 0;
    if (result == -ESRCH || !status_read(tid).has_memory)
        return fail(why, ESRCH, "it has ended");
    if (result != -EPERM || memory_read(gettid(), (uint64_t)&byte, &byte, 1) < 0)
        return remedy(why, fail(why, ENOSYS, "process_vm_readv fails here: %s", strerror(-result)),
                      "Allow that system call in the profiler's seccomp filter or sandbox.");
    return remedy(
        why,
        fail(why, EPERM,
             "its memory is closed to us, as it is after a change of user, after "
             "PR_SET_DUMPABLE 0, or for a program that we may not read"),
        "Give the profiler CAP_SYS_PTRACE: with sudo, or `docker run --cap-add SYS_PTRACE`. "
        "Without it, a traced process also gains nothing from a set-uid program.");
}
