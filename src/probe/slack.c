#include "probe/slack.h"

#include <errno.h>
#include <string.h>

#include "base/page.h"

struct range slack_of(const struct probe *probe, const struct module *module)
{
    const struct patch_log *log = probe->patches;
    size_t count = 0;
    const struct elf_segment *segment = module->elf ? elf_file_segments(module->elf, &count) : NULL;
    uint64_t used = module->code.start;
    for (; count > 0; count--, segment++) {
        if (segment->address + module->bias < module->code.end)
            used = max_u64(used, segment->address + module->bias + segment->memory_size);
    }
    if (used == module->code.start || used >= module->code.end)
        return (struct range){0};

    struct range slack = {align_up(used, CPU_CODE_ALIGNMENT), align_up(used, page_size())};
    for (size_t i = 0; i < patch_log_count(log); i++) {
        struct range patch = patch_log_range(log, i);
        if (range_has(slack, patch.start))
            slack.start = patch.end;
    }
    return slack;
}

/* The vDSO comes last: its section headers lie in its slack, and debuggers read them. */
static int preference(const struct module *module, const struct module *first)
{
    if (module == first)
        return 0;
    if (module->is_main || module->is_loader)
        return 1;
    return strcmp(module->path, "[vdso]") == 0 ? 2 : -1;
}

int slack_offer(const struct probe *probe, const struct module *first,
                int (*try)(void *context, struct range slack), void *context)
{
    int result = -ENOSPC;
    for (int rank = 0; rank <= 2; rank++) {
        VEC_EACH (module, address_space_modules(probe->space)) {
            if (preference(*module, first) != rank)
                continue;
            struct range slack = slack_of(probe, *module);
            if (slack.start < slack.end)
                result = try(context, slack);
            if (result != -ENOSPC && result != -ERANGE)
                return result;
        }
    }
    return result;
}
