#include "output/formats/json_stacks.h"

#include "output/formats/json_frames.h"
#include "output/thread_groups.h"

static json_t *mutex_of(const struct thread_info *thread)
{
    if (!thread->awaited_mutex)
        return json_null();
    const char *place = thread->owner_place == OWNER_LISTED ? "listed"
                        : thread->owner_place == OWNER_GONE ? "gone"
                                                            : "unlisted";
    return json_pack("{s:o, s:i, s:s, s:b}", "address", json_address(thread->awaited_mutex),
                     "owner", thread->mutex_owner, "owner_is", place, "timed", thread->has_timeout);
}

static json_t *thread_of(const struct profile *profile, const struct profile_thread *thread,
                         size_t group)
{
    const struct thread_info *info = &thread->info;
    return json_pack("{s:i, s:o, s:s, s:o, s:o, s:b, s:I, s:o}", "tid", info->tid, "name",
                     json_string_or_null(info->name), "state", run_state_name(info->state),
                     "syscall", json_string_or_null(info->syscall), "mutex", mutex_of(info),
                     "deadlocked", info->is_deadlocked, "group", (json_int_t)group, "stack",
                     json_stack(profile, &thread->stack));
}

json_t *json_thread_stacks(const struct profile *profile, const struct profile_process *process)
{
    json_t *all = json_array();
    thread_lists groups = thread_groups_find(process, 0);
    for (size_t group = 0; group < groups.count; group++) {
        VEC_EACH (thread, &groups.items[group])
            json_array_append_new(all, thread_of(profile, *thread, group));
    }
    thread_lists_release(&groups);
    return all;
}

json_t *json_deadlocks(const struct profile_process *process)
{
    json_t *all = json_array();
    thread_lists cycles = thread_cycles_find(process);
    VEC_EACH (cycle, &cycles) {
        json_t *tids = json_array();
        VEC_EACH (thread, cycle)
            json_array_append_new(tids, json_integer((*thread)->info.tid));
        json_array_append_new(all, tids);
    }
    thread_lists_release(&cycles);
    return all;
}
