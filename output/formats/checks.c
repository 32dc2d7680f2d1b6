#include "output/formats/checks.h"

#include "base/wait_status.h"
#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/incidents.h"
#include "output/sites.h"
#include "output/thread_dump.h"

#define SITES_SHOWN 5

static struct check check_incident(const struct profile *profile,
                                   const struct profile_process *process)
{
    return (struct check){CHECK_INCIDENT, CHECK_FAILED, incident_name(incident_of(&process->info)),
                          .message = incident_summarize(profile, process), .process = process};
}

/* Only waits for pthread mutexes are followed, so to find none does not rule out a deadlock. */
static struct check check_deadlock(const struct profile *profile,
                                   const struct profile_process *process)
{
    return (struct check){CHECK_DEADLOCK, CHECK_FAILED, "deadlock",
                          .message = incident_summarize_deadlock(profile, process),
                          .process = process};
}

static char *describe_limit(const struct profile *profile, const struct profile_verdict *verdict)
{
    const struct sample_type *type = profile_type(profile, verdict->type);
    if (verdict->growth.is_set && verdict->growth.is_percentage)
        return xformat("growth of %s at most %g%%", type->name, verdict->growth.percent);
    return xformat("%s%s at most %s", verdict->growth.is_set ? "growth of " : "", type->name,
                   describe_value(type, verdict->limit).text);
}

static struct check check_budget(const struct profile *profile,
                                 const struct profile_verdict *verdict)
{
    static const enum check_result RESULTS[] = {
        [VERDICT_KEPT] = CHECK_PASSED,
        [VERDICT_UNDECIDED] = CHECK_UNDECIDED,
        [VERDICT_EXCEEDED] = CHECK_FAILED,
    };
    struct check check = {CHECK_BUDGET, RESULTS[verdict->verdict], "budget",
                          describe_limit(profile, verdict), .verdict = verdict};
    if (!profile->run.has_profiled && !profile_type_is_walked(profile, verdict->type)) {
        check.result = CHECK_UNDECIDED;
        check.message = xstring("nothing was profiled, so the budget cannot be checked");
        return check;
    }
    check.message = describe_verdict(profile, verdict);
    int process = verdict->verdict == VERDICT_UNDECIDED ? verdict->doubted : verdict->process;
    if (verdict->verdict != VERDICT_KEPT && process != ALL_PROCESSES)
        check.process = &profile->processes.items[process];
    return check;
}

static struct check check_command(const struct profile_process *command)
{
    struct process_ending ending = command->info.ending;
    struct check check = {CHECK_COMMAND, CHECK_UNDECIDED, "command", .process = command};
    if (ending.known)
        check.result = process_ending_exit_status(ending) == 0 ? CHECK_PASSED : CHECK_FAILED;
    check.message = xstring(ending.known ? process_ending_text(ending).text
                                         : "had not ended when this profile was taken");
    return check;
}

static struct check check_unseen_ending(const struct profile_process *process)
{
    return (struct check){CHECK_ENDING, CHECK_UNDECIDED, "ending",
                          .message =
                              xstring("ended while it was not traced, so it may have crashed"),
                          .process = process};
}

static check_list collect_by_subject(const struct profile *profile)
{
    check_list checks = {0};
    VEC_EACH (process, &profile->processes) {
        if (incident_is_failure(profile, process))
            VEC_PUSH(&checks, check_incident(profile, process));
        else if (incident_has_deadlock(process))
            VEC_PUSH(&checks, check_deadlock(profile, process));
        else if (process->info.ending.known &&
                 process->info.ending.wait_status == WAIT_STATUS_UNKNOWN)
            VEC_PUSH(&checks, check_unseen_ending(process));
    }
    VEC_EACH (verdict, &profile->verdicts)
        VEC_PUSH(&checks, check_budget(profile, verdict));
    VEC_EACH (process, &profile->processes) {
        if (process->info.is_command && !incident_is_failure(profile, process))
            VEC_PUSH(&checks, check_command(process));
    }
    return checks;
}

check_list checks_collect(const struct profile *profile)
{
    check_list unsorted = collect_by_subject(profile), checks = {0};
    for (enum check_result result = 0; result < CHECK_RESULT_COUNT; result++) {
        VEC_EACH (check, &unsorted) {
            if (check->result == result)
                VEC_PUSH(&checks, *check);
        }
    }
    VEC_FREE(&unsorted);
    return checks;
}

void checks_release(check_list *checks)
{
    VEC_EACH (check, checks) {
        free(check->limit);
        free(check->message);
    }
    VEC_FREE(checks);
}

size_t checks_count(const check_list *checks, enum check_result result)
{
    size_t count = 0;
    VEC_EACH (check, checks)
        count += check->result == result;
    return count;
}

void check_put_details(struct buffer *out, const struct profile *profile, const struct check *check,
                       bool is_brief)
{
    if (check->result == CHECK_PASSED)
        return;
    switch (check->subject) {
    case CHECK_INCIDENT:
        incident_put(out, profile, check->process, is_brief);
        break;
    case CHECK_DEADLOCK:
        thread_dump_put(out, profile, check->process, 0);
        break;
    case CHECK_BUDGET:
        if (check->verdict->growth.is_set)
            describe_blamed_sites(out, profile, check->verdict, SITES_SHOWN);
        else
            sites_put_largest(out, profile, check->verdict->type,
                              check->process ? (int)(check->process - profile->processes.items)
                                             : ALL_PROCESSES,
                              SITES_SHOWN);
        break;
    case CHECK_COMMAND:
    case CHECK_ENDING:
        break;
    }
}
