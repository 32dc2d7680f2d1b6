#include "report/report.h"

#include "base/clock.h"
#include "base/log.h"
#include "report/convert.h"
#include "report/summary.h"

struct outcome {
    int result;
    char *saved;
    struct failure why;
};

/* The caller shows the last failure, so any before it are shown here. */
static int tell_outcomes(const struct outcome *outcomes, size_t count, struct failure *why)
{
    for (size_t i = 0; i < count; i++) {
        if (outcomes[i].saved)
            summary_print_file(outcomes[i].saved);
    }
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        if (outcomes[i].result == 0)
            continue;
        if (result < 0)
            log_failure(why);
        result = outcomes[i].result;
        *why = outcomes[i].why;
    }
    return result;
}

int report_publish(const struct snapshot *snapshot, const struct run *run,
                   struct destination *const *destinations, size_t count, struct failure *why)
{
    struct namer *namer = namer_create();
    struct profile *profile = convert_snapshot(snapshot, run, namer);
    namer_destroy(namer);

    /* The files come first, since a stderr that nobody reads could block for ever. */
    struct pattern_values values = {run->pid, run->name, clock_read(CLOCK_REALTIME)};
    struct outcome *outcomes = xzalloc(count, sizeof *outcomes);
    for (size_t i = 0; i < count; i++) {
        outcomes[i].result = destination_write(destinations[i], profile, &values,
                                               &outcomes[i].saved, &outcomes[i].why);
    }
    summary_print(profile, snapshot, run);
    int result = tell_outcomes(outcomes, count, why);

    for (size_t i = 0; i < count; i++)
        free(outcomes[i].saved);
    free(outcomes);
    profile_destroy(profile);
    return result;
}
