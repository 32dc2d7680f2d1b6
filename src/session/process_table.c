#include "session/process_table.h"

#include "base/clock.h"
#include "procfs/file.h"
#include "report/ended/merged.h"
#include "session/timeline.h"

struct process_table {
    struct tracer *tracer;
    struct probe_group *probes;
    process_pointers processes;
    uint64_t added;
    struct merged *merged;
    struct map pid_uses; /* unsigned, by pid */
    struct map running;  /* struct process *, by pid */
    struct map bindings; /* struct binding, by the address of the tracee */
    struct process_tally tally;
    size_t awaited;
    VEC(struct cgroup *) cgroups;
    struct baseline_readers baseline_readers;
    timeline_points timeline;
    bool has_own_files;
};

struct process_table *process_table_create(struct tracer *tracer, struct probe_group *probes,
                                           bool has_own_files)
{
    struct process_table table = {tracer, probes, .has_own_files = has_own_files};
    table.running = MAP_OF(struct process *);
    table.pid_uses = MAP_OF(unsigned);
    table.bindings = MAP_OF(struct binding);
    return xcopy(&table, sizeof table);
}

void process_table_destroy(struct process_table *table)
{
    if (!table)
        return;
    VEC_EACH (process, &table->processes)
        process_handle_release(&(*process)->handle);
    merged_release(table->merged);
    VEC_EACH (cgroup, &table->cgroups)
        cgroup_destroy(*cgroup);
    VEC_FREE(&table->processes);
    VEC_FREE(&table->cgroups);
    VEC_FREE(&table->timeline);
    VEC_FREE(&table->tally.closed);
    map_clear(&table->pid_uses);
    map_clear(&table->running);
    map_clear(&table->bindings);
    free(table);
}

struct tracer *process_table_tracer(const struct process_table *table)
{
    return table->tracer;
}

struct baseline_readers *process_table_baseline_readers(struct process_table *table)
{
    return &table->baseline_readers;
}

struct process *process_table_add(struct process_table *table, pid_t pid)
{
    struct process *process =
        *VEC_PUSH(&table->processes, process_create(pid, table->added++, &table->tally));
    if (table->has_own_files)
        process->handle.pid_use = ++*(unsigned *)map_insert(&table->pid_uses, (uint64_t)pid);
    *(struct process **)map_insert(&table->running, (uint64_t)pid) = process;
    return process;
}

void process_table_remove_last(struct process_table *table)
{
    struct process *process = table->processes.items[--table->processes.count];
    map_remove(&table->running, (uint64_t)process->info.pid, NULL);
    MAP_EACH (slot, &table->bindings) {
        struct binding *binding = map_value_at(&table->bindings, slot);
        if (binding->process == process)
            binding->process = NULL;
    }
    if (table->has_own_files)
        --*(unsigned *)map_find(&table->pid_uses, (uint64_t)process->info.pid);
    table->added--;
    process_close(process);
    VEC_REMOVE(&table->tally.closed, process);
    process_handle_release(&process->handle);
}

size_t process_table_count(const struct process_table *table)
{
    return table->processes.count;
}

struct process *process_table_at(const struct process_table *table, size_t index)
{
    return table->processes.items[index];
}

struct process *process_table_target(const struct process_table *table)
{
    return table->processes.items[0];
}

const struct gauge *process_table_live(const struct process_table *table)
{
    return &table->tally.live;
}

struct process *process_table_find(const struct process_table *table, pid_t pid)
{
    struct process **process = map_find(&table->running, (uint64_t)pid);
    return process ? *process : NULL;
}

struct process *process_table_end(struct process_table *table, pid_t pid, int wait_status)
{
    struct process *process;
    if (!map_remove(&table->running, (uint64_t)pid, &process))
        return NULL;
    struct process_ending ending = {true, .wait_status = wait_status};
    bool by_sigkill = process_ending_signal(ending) == SIGKILL;
    ending.by_oom_killer = by_sigkill && cgroup_claim_oom_kill(process->cgroup);
    ending.by_timeout = by_sigkill && !ending.by_oom_killer && process->info.ending.by_timeout;
    process->info.ending = ending;
    process_close(process);
    process_table_set_awaited(table, process, false);
    return process;
}

void process_table_set_awaited(struct process_table *table, struct process *process, bool awaited)
{
    table->awaited -= process->is_awaited;
    table->awaited += awaited;
    process->is_awaited = awaited;
}

size_t process_table_awaited(const struct process_table *table)
{
    return table->awaited;
}

void process_table_find_cgroup(struct process_table *table, struct process *process, pid_t tid)
{
    char *membership = procfs_read(NULL, "/proc/%d/cgroup", tid);
    struct cgroup *found = NULL;
    VEC_EACH (known, &table->cgroups) {
        if (membership && cgroup_matches(*known, membership))
            found = *known;
    }
    if (!found && membership)
        found = *VEC_PUSH(&table->cgroups, cgroup_open("/proc", tid, membership));
    free(membership);
    process->cgroup = found;
}

void process_table_count_oom_kills(const struct process_table *table)
{
    VEC_EACH (cgroup, &table->cgroups)
        cgroup_count_oom_kills(*cgroup);
}

void process_table_limit_growth(const struct process_table *table, enum heap_growth growth)
{
    VEC_EACH (process, &table->processes)
        heap_limit_growth((*process)->heap, growth);
}

bool process_table_is_full(const struct process_table *table)
{
    return heap_growth(process_table_target(table)->heap) != GROWTH_FREE;
}

size_t process_table_count_ended(const struct process_table *table)
{
    return table->tally.closed.count;
}

static int by_serial(const void *left, const void *right)
{
    return compare_u64((*(struct process *const *)left)->serial,
                       (*(struct process *const *)right)->serial);
}

process_pointers process_table_take_ended(struct process_table *table, size_t most)
{
    process_pointers taken = {0}, *closed = &table->tally.closed;
    size_t left = 0;
    VEC_EACH (process, closed) {
        if (taken.count < most && !(*process)->users && !(*process)->is_awaited)
            VEC_PUSH(&taken, *process);
        else
            closed->items[left++] = *process;
    }
    closed->count = left;
    if (taken.count)
        qsort((void *)taken.items, taken.count, sizeof(struct process *), by_serial);
    return taken;
}

void process_table_return_ended(struct process_table *table, struct process *process)
{
    VEC_PUSH(&table->tally.closed, process);
}

struct merged *process_table_merged(const struct process_table *table)
{
    return table->merged;
}

void process_table_replace_merged(struct process_table *table, struct merged *merged)
{
    merged_release(table->merged);
    table->merged = merged_share(merged);
    size_t kept = 0;
    VEC_EACH (each, &table->processes) {
        struct process *process = *each;
        if (!process->handle.group) {
            table->processes.items[kept++] = process;
            continue;
        }
        if (process_table_find(table, process->info.pid) == process) /* it was given up on */
            map_remove(&table->running, (uint64_t)process->info.pid, NULL);
        process_handle_release(&process->handle);
    }
    table->processes.count = kept;
}

struct probe *process_table_create_probe(const struct process_table *table,
                                         const struct process *process)
{
    return probe_create(table->probes, process->heap, process->mappings);
}

void process_table_bind(struct process_table *table, struct tracee *tracee, struct binding binding)
{
    probe_set_tracee(binding.probe, tracee);
    *(struct binding *)map_insert(&table->bindings, (uintptr_t)tracee) = binding;
    if (binding.process)
        binding.process->users++;
}

struct binding process_table_binding(const struct process_table *table, const struct tracee *tracee)
{
    const struct binding *binding = map_find(&table->bindings, (uintptr_t)tracee);
    return binding ? *binding : (struct binding){0};
}

void process_table_abandon(const struct process_table *table, struct tracee *tracee)
{
    struct probe *probe = process_table_binding(table, tracee).probe;
    if (probe)
        probe_abandon(probe);
    tracee_hold(tracee);
}

void process_table_remove_tracee(struct process_table *table, struct tracee *tracee)
{
    struct binding binding = process_table_binding(table, tracee);
    struct probe *probe = binding.probe;
    if (probe)
        probe_abandon(probe);
    map_remove(&table->bindings, (uintptr_t)tracee, NULL);
    tracee_destroy(tracee);
    if (binding.process)
        binding.process->users--;
    /* After a crash, the probe may be what is corrupt, and libunwind may hold its lock. */
    if (tracer_is_rescuing(table->tracer))
        return;
    if (binding.process && probe)
        VEC_PUSH(&binding.process->modules,
                 address_space_adopt_modules(probe_address_space(probe)));
    probe_destroy(probe);
}

uint64_t process_table_poll(struct process_table *table)
{
    uint64_t due = NEVER;
    for (size_t i = 0; i < tracer_tracee_count(table->tracer); i++) {
        struct probe *probe =
            process_table_binding(table, tracer_tracee_at(table->tracer, i)).probe;
        if (probe)
            due = min_u64(due, probe_poll(probe));
    }
    gauge_end_round(&table->tally.live);
    return due;
}

void process_table_measure(const struct process_table *table)
{
    for (size_t i = 0; i < tracer_tracee_count(table->tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(table->tracer, i);
        struct binding binding = process_table_binding(table, tracee);
        if (binding_is_active(binding))
            process_measure(binding.process, binding.probe, tracee_live_tid(tracee));
    }
}

struct rss process_table_rss(const struct process_table *table)
{
    struct rss sum = {0};
    for (size_t i = 0; i < tracer_tracee_count(table->tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(table->tracer, i);
        struct process *process = process_table_binding(table, tracee).process;
        struct rss one = memory_usage_rss(tracee_live_tid(tracee));
        if (process && one.all)
            process_set_rss(process, one.anonymous);
        sum.all += one.all;
        sum.anonymous += one.anonymous;
    }
    return sum;
}

bool process_table_point(const struct process_table *table, struct timeline_point *point)
{
    *point = (struct timeline_point){clock_now(), (uint64_t)fmax(table->tally.live.now.value, 0),
                                     table->tally.anonymous_rss};
    return table->tally.open > 0;
}

static void add_own_point(struct process *process, uint64_t time)
{
    if (!process->closed_at)
        timeline_add(&process->timeline, process_point(process, time));
}

void process_table_add_point(struct process_table *table, struct process *process)
{
    struct timeline_point all;
    process_table_point(table, &all);
    timeline_add(&table->timeline, all);
    if (!table->has_own_files)
        return;
    if (process) {
        add_own_point(process, all.time);
        return;
    }
    MAP_EACH (slot, &table->running)
        add_own_point(*(struct process **)map_value_at(&table->running, slot), all.time);
}

const timeline_points *process_table_timeline(const struct process_table *table)
{
    return &table->timeline;
}
