#include "symbols/saved_names.h"

#include <pthread.h>

#include "symbols/line_table.h"

/* Code that is generated again and again has new addresses without end. */
#define MAX_ADDRESSES (1 << 20)

struct saved_names {
    struct map noted; /* a set of address_key()s */
    address_list addresses;
    size_t taken; /* how many of those are no longer new */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t job_ended;
    unsigned jobs;
    struct line_table brief, final;
    struct saved_state state;
};

struct saved_names *saved_names_create(void)
{
    struct saved_names *saved = xzalloc(1, sizeof *saved);
    saved->noted = MAP_OF(bool);
    pthread_mutex_init(&saved->lock, NULL);
    pthread_cond_init(&saved->job_ended, NULL);
    saved->brief = saved->final = line_table_empty();
    return saved;
}

void saved_names_destroy(struct saved_names *saved)
{
    map_clear(&saved->noted);
    VEC_FREE(&saved->addresses);
    line_table_release(&saved->brief);
    line_table_release(&saved->final);
    free(saved);
}

void saved_names_note(struct saved_names *saved, uint64_t address)
{
    if (!saved || saved->addresses.count == MAX_ADDRESSES)
        return;
    bool *known = map_insert(&saved->noted, address_key(address));
    if (!*known)
        VEC_PUSH(&saved->addresses, address);
    *known = true;
}

bool saved_names_has_new(const struct saved_names *saved)
{
    return saved->taken < saved->addresses.count;
}

static int compare(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static address_list sorted(address_list list)
{
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare);
    return list;
}

address_list saved_names_take_new(struct saved_names *saved)
{
    address_list list = {0};
    while (saved->taken < saved->addresses.count)
        VEC_PUSH(&list, saved->addresses.items[saved->taken++]);
    return sorted(list);
}

address_list saved_names_list_unfinished(struct saved_names *saved)
{
    address_list list = {0};
    struct source_line lines[NAMER_MAX_LINES];
    size_t count;
    VEC_EACH (address, &saved->addresses) {
        if (!saved_names_get(saved, *address, true, lines, &count))
            VEC_PUSH(&list, *address);
    }
    return sorted(list);
}

void saved_names_put(struct saved_names *saved, uint64_t address, const struct source_line *lines,
                     size_t count, bool is_final)
{
    struct line_table *table = is_final ? &saved->final : &saved->brief;
    struct source_line known[NAMER_MAX_LINES];
    size_t known_count = 0;
    pthread_mutex_lock(&saved->lock);
    if (!line_table_get(table, address, known, &known_count) || known_count < count)
        line_table_put(table, address, lines, count);
    pthread_mutex_unlock(&saved->lock);
}

bool saved_names_get(struct saved_names *saved, uint64_t address, bool only_final,
                     struct source_line lines[NAMER_MAX_LINES], size_t *count)
{
    if (!saved)
        return false;
    pthread_mutex_lock(&saved->lock);
    bool found = line_table_get(&saved->final, address, lines, count) ||
                 (!only_final && line_table_get(&saved->brief, address, lines, count));
    pthread_mutex_unlock(&saved->lock);
    return found;
}

void saved_names_raise_level(struct saved_names *saved, enum name_level level)
{
    pthread_mutex_lock(&saved->lock);
    saved->state.is_saved = true;
    if (level > saved->state.level)
        saved->state.level = level;
    pthread_mutex_unlock(&saved->lock);
}

struct saved_state saved_names_state(struct saved_names *saved)
{
    if (!saved)
        return (struct saved_state){0};
    pthread_mutex_lock(&saved->lock);
    struct saved_state state = saved->state;
    pthread_mutex_unlock(&saved->lock);
    return state;
}

void saved_names_begin_job(struct saved_names *saved)
{
    pthread_mutex_lock(&saved->lock);
    saved->jobs++;
    pthread_mutex_unlock(&saved->lock);
}

void saved_names_end_job(struct saved_names *saved)
{
    pthread_mutex_lock(&saved->lock);
    saved->jobs--;
    pthread_cond_broadcast(&saved->job_ended);
    pthread_mutex_unlock(&saved->lock);
}

void saved_names_await_jobs(struct saved_names *saved)
{
    if (!saved)
        return;
    pthread_mutex_lock(&saved->lock);
    while (saved->jobs)
        pthread_cond_wait(&saved->job_ended, &saved->lock);
    pthread_mutex_unlock(&saved->lock);
}
