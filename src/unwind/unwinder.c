/* libunwind's remote interface, with accessors of our own. Its stock ones for ptrace read a word
 * at a time, open files by bare path and miss the tables of many linkers. */
#include "unwind/unwinder.h"

#include <libunwind.h>
#include <string.h>

#include "procfs/memory.h"
#include "symbols/dwarf/debug_frame.h"
#include "unwind/cache.h"
#include "unwind/signal_mask.h"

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

#define LARGEST_GUESSED_FRAME (1 << 20)
#define LOADER_START_BYTES 128

struct unwinder {
    unw_addr_space_t space;
    const struct loaded *loaded;
    uint64_t generation; /* of `loaded`, when the cache was filled */
    pc_translator *translate;
    void *context;
    struct unwind_cache *cache;

    /* The walk in progress. */
    const struct capture *capture;
    bool left_copy;
    struct frame_registers registers;
    const struct module *module; /* of the frame that is being left */
    bool has_no_rules;           /* that frame */
    bool has_guessed;
    unsigned reads;
    struct reads inputs;
    struct range window; /* the part of the process that `window_bytes` holds */
    const uint8_t *window_bytes;
    uint8_t buffer[WINDOW_BYTES];
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct unwinder *unwinder = argument;
    const struct module *module = unwinder->module;
    struct elf_fde fde;
    unwinder->has_no_rules =
        !elf_file_find_fde(module->elf, pc - module->bias, &fde) &&
        (elf_file_is_go(module->elf) || !debug_frame_find_fde(module, pc - module->bias, &fde));
    if (unwinder->has_no_rules)
        return -UNW_EINVAL; /* not UNW_ENOINFO, which would make libunwind guess */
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

static bool read_window(struct unwinder *unwinder, uint64_t address, unw_word_t *value)
{
    if (!range_has(unwinder->window, address) || unwinder->window.end - address < sizeof *value)
        return false;
    memcpy(value, unwinder->window_bytes + (address - unwinder->window.start), sizeof *value);
    if (unwinder->inputs.count++ < UNWIND_CACHE_MOST_WORDS)
        unwinder->inputs.offsets[unwinder->inputs.count - 1] =
            (uint32_t)(address - unwinder->window.start);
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
    struct unwinder *unwinder = argument;
    unwinder->inputs.registers |= 1U << number;
    if (!write)
        *value = unwinder->registers.value[number];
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
    unwinder->cache = unwind_cache_create();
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
    unwind_cache_destroy(unwinder->cache);
    free(unwinder);
}

/* The address that stands for the cursor's frame: within the call, or the interrupted pc. */
static uint64_t frame_address(struct unwinder *unwinder, unw_cursor_t *cursor, bool fresh,
                              struct stack *stack)
{
    unw_word_t pc = 0;
    unw_get_reg(cursor, UNW_REG_IP, &pc);
    if (fresh)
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

/* libunwind takes a cursor's first pc as it is, so it gets one within the call. */
static bool start_at_return(struct unwinder *unwinder, unw_cursor_t *cursor)
{
    unwinder->registers.value[CPU_FRAME_PC]--;
    return unw_init_remote(cursor, unwinder->space, unwinder) == 0;
}

enum step {
    STEP_FAILED,
    STEP_AT_END,
    STEP_BY_RULES,
    STEP_BY_POINTER,
};

/* A frame pointer leads to the caller's, which the return address follows. Go always has them, and
 * goes from a thread's stack to a goroutine's. Elsewhere it is a guess. */
static enum step follow_frame_pointer(struct unwinder *unwinder, unw_cursor_t *cursor, uint64_t sp,
                                      bool is_go)
{
    unw_word_t fp, *next = unwinder->registers.value;
    if (unw_get_reg(cursor, CPU_FRAME_FP, &fp) < 0)
        return STEP_FAILED;
    if (is_go && fp == 0)
        return STEP_AT_END;
    uint64_t end =
        unwinder->capture->copy ? unwinder->window.end - sizeof fp : sp + LARGEST_GUESSED_FRAME;
    if (fp % sizeof fp || (!is_go && !range_has((struct range){sp, end}, fp)) ||
        access_mem(NULL, fp, &next[CPU_FRAME_FP], false, unwinder) < 0 ||
        access_mem(NULL, fp + sizeof fp, &next[CPU_FRAME_PC], false, unwinder) < 0 ||
        !next[CPU_FRAME_PC])
        return STEP_FAILED;
    next[CPU_FRAME_SP] = fp + 2 * sizeof fp;
    return start_at_return(unwinder, cursor) ? STEP_BY_POINTER : STEP_FAILED;
}

/* That calls the libraries' constructors, and has no rules. */
static bool is_loaders_start(const struct module *module, uint64_t address)
{
    return module && module->is_loader &&
           address - module->bias - elf_file_entry(module->elf) < LOADER_START_BYTES;
}

/* Frames that follow a guess are kept only if they lead to the thread's entry, or fill the stack.
 */
static void walk_frames(struct unwinder *unwinder, unw_cursor_t *cursor, struct stack *stack)
{
    size_t certain = STACK_MAX_FRAMES;
    enum step step = STEP_BY_POINTER;
    while (step >= STEP_BY_RULES && stack->depth < STACK_MAX_FRAMES) {
        uint64_t address = frame_address(unwinder, cursor, step == STEP_BY_POINTER, stack);
        const struct module *module = loaded_find(unwinder->loaded, address);
        uint64_t *sp = &stack->sp[stack->depth];
        unw_get_reg(cursor, UNW_REG_SP, sp);
        stack->frames[stack->depth++] =
            (struct frame){module ? module : unwinder->loaded->jit, address};
        stack->left_known_code |= !module;

        unwinder->module = module && module->elf ? module : NULL;
        unwinder->has_no_rules = !unwinder->module;
        unwinder->reads = 0;
        int more = unwinder->module ? unw_step(cursor) : -1;
        step = more > 0 ? STEP_BY_RULES : more == 0 ? STEP_AT_END : STEP_FAILED;
        if (step == STEP_FAILED && is_loaders_start(unwinder->module, address)) {
            step = STEP_AT_END;
        } else if (step == STEP_FAILED && unwinder->has_no_rules) {
            unwinder->has_guessed = true;
            bool is_go = unwinder->module && elf_file_is_go(module->elf);
            certain = is_go ? certain : min_u64(certain, stack->depth);
            step = follow_frame_pointer(unwinder, cursor, *sp, is_go);
        }
    }
    stack->truncated = step != STEP_AT_END;
    if (step == STEP_FAILED)
        stack->depth = min_u64(stack->depth, certain);
}

void unwinder_walk(struct unwinder *unwinder, const struct capture *capture, struct stack *stack)
{
    if (unwinder->generation != unwinder->loaded->generation) {
        unwinder->generation = unwinder->loaded->generation;
        unw_flush_cache(unwinder->space, 0, 0);
        unwind_cache_destroy(unwinder->cache);
        unwinder->cache = unwind_cache_create();
    }
    if (capture->copy && unwind_cache_recall(unwinder->cache, capture, stack))
        return;
    unwinder->inputs.registers = unwinder->inputs.count = 0;
    unwinder->has_guessed = false;
    unwinder->capture = capture;
    unwinder->left_copy = false;
    unwinder->registers = *capture->registers;
    if (capture->at_instruction)
        unwinder->registers.value[CPU_FRAME_PC] =
            unwinder->translate(unwinder->context, capture->registers->value[CPU_FRAME_PC]) + 1;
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
    if (start_at_return(unwinder, &cursor))
        walk_frames(unwinder, &cursor, stack);
    masking_suppress(false);
    stack->left_copy = unwinder->left_copy && stack->truncated;
    stack->uninterrupted = min_u64(stack->uninterrupted, stack->depth);
    if (capture->copy && !stack->truncated && !stack->interrupted && !unwinder->has_guessed)
        unwind_cache_keep(unwinder->cache, capture, &unwinder->inputs, stack);
}
