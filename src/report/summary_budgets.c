#include "report/summary_budgets.h"

#include "base/log.h"
#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/sites.h"
#include "report/summary_lines.h"

#define BUDGETS_SHOWN 10
#define SITES_SHOWN 3
#define CHANGES_SHOWN 5

static void print_verdict(const struct profile *profile, const struct profile_verdict *verdict)
{
    char *text = describe_verdict(profile, verdict);
    if (verdict->verdict == VERDICT_UNDECIDED)
        log_warning("budget undecided: %s", text);
    else
        log_line(verdict->verdict == VERDICT_KEPT ? LOG_NORMAL : LOG_QUIET, "Budget %s: %s.",
                 describe_verdict_name(verdict->verdict), text);
    free(text);
    struct buffer blamed = {0};
    describe_blamed_sites(&blamed, profile, verdict, SITES_SHOWN);
    if (verdict->verdict == VERDICT_EXCEEDED && !verdict->growth.is_set)
        sites_put_largest(&blamed, profile, verdict->type, verdict->process, SITES_SHOWN);
    summary_print_lines(LOG_QUIET, &blamed);
}

void summary_print_budgets(const struct profile *profile)
{
    struct buffer change = {0};
    describe_comparison(&change, profile, CHANGES_SHOWN);
    summary_print_lines(LOG_NORMAL, &change);
    int exceeded = 0;
    VEC_EACH (verdict, &profile->verdicts) {
        bool is_spare = verdict->verdict == VERDICT_EXCEEDED && ++exceeded > BUDGETS_SHOWN;
        if (!is_spare && (profile->run.has_profiled || profile->run.is_inspection))
            print_verdict(profile, verdict);
    }
    if (exceeded > BUDGETS_SHOWN)
        log_line(LOG_QUIET, "And %d more figures are over their budgets.",
                 exceeded - BUDGETS_SHOWN);
}
