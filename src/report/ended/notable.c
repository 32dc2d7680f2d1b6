#include "report/ended/notable.h"

#include "output/incidents.h"

bool notable_has_failed(const struct profile_process *process)
{
    enum incident incident = incident_of(&process->info);
    if (incident == INCIDENT_KILL)
        return process->info.ending.by_oom_killer || incident_has_deadlock(process);
    return incident != INCIDENT_NONE;
}

static double figure_for(const struct profile *profile, const struct profile_process *process,
                         int ranking)
{
    if (ranking == RANKING_BY_RSS_GROWTH)
        return (double)process->info.causes.total;
    bool is_whole = ranking == RANKING_BY_WHOLE_PEAK;
    size_t type = profile_find_type(profile, is_whole ? PEAK_SPACE : (enum sample_type_id)ranking);
    if (type == NO_TYPE)
        return 0;
    return (is_whole ? process->totals[type] : profile_unsuppressed(process, type)).value;
}

void notable_rank(struct largest_processes *largest, const struct profile *profile,
                  const struct profile_process *process, const struct process_handle *handle)
{
    for (int ranking = 0; ranking < RANKING_COUNT; ranking++) {
        struct ranked_process *places = largest->rankings[ranking], *least = places;
        for (size_t i = 1; i < LARGEST_KEPT; i++)
            least = places[i].figure < least->figure ? &places[i] : least;
        double figure = figure_for(profile, process, ranking);
        if (figure > least->figure)
            *least = (struct ranked_process){figure, handle};
    }
}

bool notable_is_ranked(const struct largest_processes *largest, const struct process_handle *handle)
{
    for (int ranking = 0; ranking < RANKING_COUNT; ranking++) {
        for (size_t i = 0; i < LARGEST_KEPT; i++) {
            if (largest->rankings[ranking][i].handle == handle)
                return true;
        }
    }
    return false;
}
