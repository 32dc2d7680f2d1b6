/* libunwind's remote interface, with accessors of our own. Its stock ones for ptrace read a word
 * at a time, open files by bare path and miss the tables of many linkers. */
#include "unwind/unwinder.h"

#include <libunwind.h>
#include <string.h>

#include "trace/memory.h"
#include "unwind/masking.h"

/* Exported, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);

/* We find the FDE ourselves, and show libunwind a table of one entry, all zeros, at this address,
 * which no process can map. */
#define TABLE_ADDRESS UINT64_C(0xfffffffffffff000)

#define CACHED_RULES 4096
#define SMALLEST_MAPPED_CACHE 2
#define WINDOW_BYTES 8192

/* Bounds the work that a damaged table can cause. */
#define MOST_READS_PER_FRAME 200000

struct unwinder {
    unw_addr_space_t space;
    const struct loaded *loaded;
    uint64_t generation; /* of `loaded`, when the cache was filled */
    pc_translator *translate;
    void *context;

    /* The walk in progress. */
    const struct capture *capture;
    bool left_copy;
    struct frame_registers registers;
    const struct module *module; /* of the frame that is being left */
    unsigned reads;
    struct range window; /* the part of the process that `window_bytes` holds */
    const uint8_t *window_bytes;
    uint8_t buffer[WINDOW_BYTES];
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const struct module *module = ((struct unwinder *)argument)->module;
    struct elf_fde fde;
    /* Not UNW_ENOINFO, which would make libunwind guess. */
    if (!elf_file_find_fde(module->elf, pc - module->bias, &fde))
        return -UNW_EINVAL;
    unw_dyn_info_t table = {
        .start_ip = fde.code.start + module->bias,
        .end_ip = fde.code.end + module->bias,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = fde.address + module->bias,
                  .table_data = TABLE_ADDRESS,
                  .table_len = 1},
    };
    int result = search_unwind_table(space, pc, &table, info, need_unwind_info, argument);
    return result < 0 ? -UNW_EINVAL : result;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument; /* libunwind frees what its table search made */
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static bool read_window(const struct unwinder *unwinder, uint64_t address, unw_word_t *value)
{
    if (!range_has(unwinder->window, address) || unwinder->window.end - address < sizeof *value)
        return false;
    memcpy(value, unwinder->window_bytes + (address - unwinder->window.start), sizeof *value);
    return true;
}

/* libunwind reads tables by aligned words, which may overhang a segment at either end. */
static bool read_module(const struct module *module, uint64_t address, unw_word_t *value)
{
    *value = 0;
    for (size_t skipped = 0; module && skipped < sizeof *value; skipped += 4) {
        size_t available;
        const uint8_t *bytes =
            elf_file_bytes(module->elf, address + skipped - module->bias, &available);
        if (bytes) {
            memcpy((char *)value + skipped, bytes, min_u64(available, sizeof *value - skipped));
            return true;
        }
    }
    return false;
}

static bool read_process(struct unwinder *unwinder, uint64_t address, unw_word_t *value)
{
    unwinder->left_copy = unwinder->capture->copy;
    if (unwinder->left_copy)
        return false;
    /* A frame's saved registers lie just below its return address, which is read first. */
    uint64_t start = max_u64(address - 128, align_down(address, CPU_PAGE_SIZE));
    size_t size = memory_read_some(unwinder->capture->tid, start, unwinder->buffer, WINDOW_BYTES);
    unwinder->window = (struct range){start, start + size};
    return read_window(unwinder, address, value);
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    struct unwinder *unwinder = argument;
    if (write)
        return 0; /* unw_set_reg() changes the cursor, never the process */
    if (++unwinder->reads > MOST_READS_PER_FRAME)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        *value = 0;
        return 0;
    }
    return read_window(unwinder, address, value) || read_module(unwinder->module, address, value) ||
                   read_process(unwinder, address, value)
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    if (number < 0 || number >= CPU_FRAME_REGISTERS)
        return -UNW_EBADREG;
    if (!write)
        *value = ((struct unwinder *)argument)->registers.value[number];
    return 0;
}

struct unwinder *unwinder_create(const struct loaded *loaded, pc_translator *translate,
                                 void *context)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    struct unwinder *unwinder = xzalloc(1, sizeof *unwinder);
    unwinder->loaded = loaded;
    unwinder->translate = translate;
    unwinder->context = context;
    unwinder->space = unw_create_addr_space(&accessors, 0);
    if (!unwinder->space)
        abort(); /* out of memory */
    unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
    unw_set_cache_size(unwinder->space, CACHED_RULES, 0);
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    /* libunwind unmaps its cache only when it replaces it. */
    unw_set_cache_size(unwinder->space, SMALLEST_MAPPED_CACHE, 0);
    unw_destroy_addr_space(unwinder->space);
    free(unwinder);
}

/* The address that stands for the cursor's frame: within the call, or the interrupted pc. */
static uint64_t frame_address(struct unwinder *unwinder, unw_cursor_t *cursor, struct stack *stack)
{
    unw_word_t pc = 0;
    unw_get_reg(cursor, UNW_REG_IP, &pc);
    if (stack->depth == 0)
        return pc;
    if (unw_is_signal_frame(cursor) <= 0)
        return pc - 1;

    stack->interrupted = true;
    stack->uninterrupted = min_u64(stack->uninterrupted, stack->depth);
    uint64_t original = unwinder->translate(unwinder->context, pc);
    if (original != pc)
        unw_set_reg(cursor, UNW_REG_IP, original);
    return original;
}

static void walk_frames(struct unwinder *unwinder, unw_cursor_t *cursor, struct stack *stack)
{
    while (stack->depth < STACK_MAX_FRAMES) {
        uint64_t address = frame_address(unwinder, cursor, stack);
        const struct module *module = loaded_find(unwinder->loaded, address);
        unw_get_reg(cursor, UNW_REG_SP, &stack->sp[stack->depth]);
        stack->frames[stack->depth++] = (struct frame){module, address};
        stack->left_known_code = !module;
        if (!module || !module->elf)
            return;

        unwinder->module = module;
        unwinder->reads = 0;
        int more = unw_step(cursor);
        if (more <= 0) {
            stack->truncated = more < 0;
            return;
        }
    }
}

void unwinder_walk(struct unwinder *unwinder, const struct capture *capture, struct stack *stack)
{
    if (unwinder->generation != unwinder->loaded->generation) {
        unwinder->generation = unwinder->loaded->generation;
        unw_flush_cache(unwinder->space, 0, 0);
    }
    unwinder->capture = capture;
    unwinder->left_copy = false;
    unwinder->registers = *capture->registers;
    unwinder->registers.value[CPU_FRAME_PC]--; /* libunwind takes the first pc as it is */
    unwinder->module = NULL;
    unwinder->reads = 0;
    uint64_t sp = unwinder->registers.value[CPU_FRAME_SP];
    unwinder->window = (struct range){sp, sp + capture->copy_size};
    unwinder->window_bytes = capture->copy ? capture->copy : unwinder->buffer;

    stack->depth = 0;
    stack->uninterrupted = STACK_MAX_FRAMES;
    stack->interrupted = false;
    stack->truncated = true;
    stack->left_known_code = false;
    unw_cursor_t cursor;
    masking_suppress(true);
    if (unw_init_remote(&cursor, unwinder->space, unwinder) == 0)
        walk_frames(unwinder, &cursor, stack);
    masking_suppress(false);
    stack->left_copy = unwinder->left_copy && stack->truncated;
    stack->uninterrupted = min_u64(stack->uninterrupted, stack->depth);
}
