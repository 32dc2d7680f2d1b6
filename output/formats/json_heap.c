#include "output/formats/json_heap.h"

#include "output/describe.h"

/* Each list has its largest first, and is cut here. */
#define ITEMS_SHOWN 100

/* Takes over the reference to the item. */
static void append_if_room(json_t *list, json_t *item)
{
    if (json_array_size(list) < ITEMS_SHOWN)
        json_array_append(list, item);
    json_decref(item);
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)min_u64(value, INT64_MAX));
}

/* Adds a count's two fields to the object, and returns that. */
static json_t *with_count(json_t *object, struct block_count count)
{
    json_object_set_new(object, "objects", number(count.blocks));
    json_object_set_new(object, "bytes", number(count.bytes));
    return object;
}

json_t *json_account(const struct memory_account *account)
{
    json_t *memory = json_object();
    struct account_figures figures = account_figures(account);
    for (size_t i = 0; i < COUNT_OF(figures.all); i++)
        json_object_set_new(memory, figures.all[i].name,
                            figures.all[i].value < 0 ? json_null()
                                                     : json_integer(figures.all[i].value));
    json_object_set_new(memory, "allocator", json_pack("s?", account_allocator_name(account)));
    json_object_set_new(memory, "partial",
                        account->was_made ? json_boolean(account->is_partial) : json_null());
    json_object_set_new(memory, "note",
                        account->note[0] ? json_string(account->note) : json_null());
    return memory;
}

static json_t *kinds_of(const kind_count_list *kinds)
{
    json_t *all = json_array();
    VEC_EACH (kind, kinds)
        append_if_room(all, with_count(json_pack("{s:s}", "kind", kind->name), kind->count));
    return all;
}

static json_t *sizes_of(const struct heap_findings *findings)
{
    json_t *all = json_array();
    VEC_EACH (size, &findings->sizes)
        append_if_room(all,
                       with_count(json_pack("{s:o}", "up_to", number(size->up_to)), size->count));
    return all;
}

static json_t *holders_of(const struct heap_findings *findings)
{
    static const char *const TYPES[] = {
        [ROOT_GLOBAL] = "global",   [ROOT_STACK] = "stack",   [ROOT_TLS] = "tls",
        [ROOT_MAPPING] = "mapping", [ROOT_KERNEL] = "kernel", [ROOT_ALLOCATOR] = "allocator",
    };
    json_t *all = json_array();
    VEC_EACH (holder, &findings->holders) {
        json_t *one = json_pack("{s:s, s:s}", "root", holder->name, "type", TYPES[holder->type]);
        json_object_set_new(with_count(one, holder->count), "kinds", kinds_of(&holder->kinds));
        append_if_room(all, one);
    }
    return all;
}

static json_t *groups_of(const struct leak_findings *leaks)
{
    json_t *all = json_array();
    VEC_EACH (group, &leaks->groups) {
        json_t *one = json_pack("{s:s, s:o}", "head", group->heads.name, "heads",
                                number(group->heads.count.blocks));
        with_count(one, group->count);
        json_object_set_new(one, "doubtful", json_boolean(group->is_doubtful));
        json_object_set_new(one, "members", kinds_of(&group->members));
        append_if_room(all, one);
    }
    return all;
}

static json_t *leaks_of(const struct leak_findings *leaks)
{
    static const char *const VERDICTS[] = {
        [LEAKS_UNDECIDED] = "undecided",
        [LEAKS_UNSETTLED] = "unsettled",
        [LEAKS_LIKELY] = "likely",
        [LEAKS_EXACT] = "exact",
    };
    if (leaks->verdict == LEAKS_NOT_CHECKED)
        return json_null();
    json_t *object = json_pack("{s:s, s:s?, s:o}", "verdict", VERDICTS[leaks->verdict], "reason",
                               leaks->reason, "passes", number(leaks->passes));
    with_count(object, leaks->leaked);
    json_object_set_new(object, "doubtful_objects", number(leaks->doubtful.blocks));
    json_object_set_new(object, "doubtful_bytes", number(leaks->doubtful.bytes));
    json_object_set_new(object, "groups", groups_of(leaks));
    return object;
}

json_t *json_findings(const struct heap_findings *findings)
{
    json_t *heap = with_count(json_object(), findings->total);
    json_object_set_new(heap, "kinds", kinds_of(&findings->kinds));
    json_object_set_new(heap, "sizes", sizes_of(findings));
    json_object_set_new(heap, "holders", holders_of(findings));
    json_object_set_new(heap, "no_holders_reason", json_pack("s?", findings->no_holders_reason));
    json_object_set_new(heap, "unreached", with_count(json_object(), findings->unreached));
    json_object_set_new(heap, "leaks", leaks_of(&findings->leaks));
    return heap;
}

/* A site's text is its location, and then any callers. */
static json_t *held_site_of(const struct profile *profile, const struct held_site *site)
{
    const char *text = profile_string(profile, site->location), *callers = strstr(text, CALLED_BY);
    return json_pack(
        "{s:s, s:s%, s:s?, s:i, s:s?, s:o, s:o}", "site", profile_string(profile, site->function),
        "location", text, callers ? (size_t)(callers - text) : strlen(text), "callers",
        callers ? callers + strlen(CALLED_BY) : NULL, "pid",
        profile->processes.items[site->process].info.pid, "holder",
        site->holder ? profile_string(profile, site->holder) : NULL, "inferred_objects",
        number(site->inferred.blocks), "inferred_bytes", number(site->inferred.bytes));
}

json_t *json_held_sites(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (site, &profile->held_sites)
        append_if_room(all, held_site_of(profile, site));
    return all;
}
