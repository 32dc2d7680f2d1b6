#include "session/named_target.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/units.h"
#include "procfs/access.h"
#include "procfs/lookup.h"
#include "procfs/process.h"
#include "ptrace/kernel.h"
#include "target/core/core_file.h"

int named_target_find_process(const struct options *options, bool stops, const char *verb,
                              struct process_info *info, struct failure *why)
{
    pid_t id = options->pid;
    int result = options->process_name ? lookup_process(options->process_name, &id, why) : 0;
    if (result < 0)
        return result;
    result = (stops ? access_check : access_check_reading)("/proc", id, &info->pid, why);
    if (result == 0 && stops)
        result = kernel_check(why);
    info->name = procfs_name(info->pid);
    info->command = procfs_command(info->pid);
    if (result == -ESRCH)
        return failure_wrap(why, result, "cannot %s %d", verb, info->pid);
    return result < 0 ? failure_wrap(why, result, "cannot %s %d (%s)",
                                     result == -EBUSY ? "stop" : verb, info->pid, info->name)
                      : 0;
}

void named_target_describe_core(const struct options *options, const struct reader *core,
                                struct process_info *info, struct warnings *warnings)
{
    const struct core_notes *notes = core_file_notes(core);
    info->pid = notes->pid;
    /* gcore writes the notes last, so a truncated file has none. */
    info->name = xstring(notes->name[0] ? notes->name : basename(options->core));
    info->command = xstring(notes->command);
    /* gcore records the signal with which gdb stopped the process. */
    int signal = notes->signal;
    if (signal > 0 && signal < NSIG && signal != SIGSTOP && signal != SIGTRAP && signal != SIGINT)
        info->ending = (struct process_ending){true, .wait_status = signal | WCOREFLAG};
    uint64_t missing = core_file_missing_bytes(core);
    if (missing)
        warnings_add(warnings,
                     "the core file is truncated: its last %s are missing. Raise ulimit -c, or "
                     "make room on the disk",
                     units_size((double)missing).text);
}

int named_target_check_outputs(const struct options *options, const struct process_info *info,
                               struct failure *why)
{
    int result = 0;
    VEC_EACH (output, &options->outputs) {
        if (result == 0)
            result = destination_check(*output, info->pid, info->name, why);
    }
    return result;
}
