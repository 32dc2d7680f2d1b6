#include "target/module_set.h"

#include "base/map.h"

struct module_set {
    atomic_int owners;
    struct module_set *parent;
    struct map modules; /* a set of their addresses */
    bool is_adopted;
};

struct module_set *module_set_create(struct module_set *parent)
{
    if (parent)
        parent->owners++;
    return xcopy(&(struct module_set){1, parent, .modules = MAP_OF(bool)},
                 sizeof(struct module_set));
}

void module_set_add(struct module_set *set, const struct module *module)
{
    bool *is_known = map_insert(&set->modules, (uintptr_t)module);
    if (!*is_known)
        module_keep(module);
    *is_known = true;
}

struct module_set *module_set_adopt(struct module_set *set)
{
    set->is_adopted = true;
    set->owners++;
    return set;
}

void module_set_release(struct module_set *set)
{
    while (set && --set->owners == 0) {
        MAP_EACH (slot, &set->modules) {
            if (set->is_adopted)
                module_drop((const struct module *)set->modules.keys[slot]);
        }
        struct module_set *parent = set->parent;
        map_clear(&set->modules);
        free(set);
        set = parent;
    }
}
