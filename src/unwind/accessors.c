#include "unwind/accessors.h"

#include <errno.h>
#include <libunwind-ptrace.h>

#include "symbols/dwarf/cfa_program.h"
#include "symbols/dwarf/debug_frame.h"

/* libunwind exports this function, but declares it in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);

/* We find the FDE ourselves, and show libunwind a table of one entry, all zeros, at this address,
 * which no process can map. */
#define TABLE_ADDRESS UINT64_C(0xfffffffffffff000)

/* Bounds the work that damaged CFI can cause. */
#define MAX_READS_PER_FRAME 200000

/* libunwind before 1.7 fails on the instruction that says whether the return address is signed. We
 * strip every return address, so it is shown a copy of the FDE without that. */
static void hide_signing(struct accessors *accessors, const struct elf_fde *fde)
{
    const struct module *module = accessors->module;
    size_t size = range_size(fde->instructions), available;
    const uint8_t *bytes = elf_file_bytes(module->elf, fde->instructions.start, &available);
    if (!bytes || available < size || !memchr(bytes, CFA_NEGATE_RA_STATE, size))
        return;
    accessors->rewritten.count = 0;
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(&accessors->rewritten, bytes[i]);
    cfa_program_drop_signing(accessors->rewritten.items, size);
    accessors->instructions = (struct range){fde->instructions.start + module->bias,
                                             fde->instructions.end + module->bias};
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    struct accessors *accessors = argument;
    const struct module *module = accessors->module;
    struct elf_fde fde;
    accessors->has_no_cfi =
        !elf_file_find_fde(module->elf, pc - module->bias, &fde) &&
        (elf_file_is_go(module->elf) || !debug_frame_find_fde(module, pc - module->bias, &fde));
    if (accessors->has_no_cfi)
        return -UNW_EINVAL; /* not UNW_ENOINFO, which would make libunwind guess */
    if (CPU_FRAME_LR >= 0)
        hide_signing(accessors, &fde);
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

static void note_input(struct unwind_inputs *inputs, uint32_t source, uint64_t value)
{
    inputs->are_complete &= inputs->count < UNWIND_MAX_INPUTS;
    if (!inputs->are_complete)
        return;
    inputs->sources[inputs->count] = source;
    inputs->values[inputs->count++] = value;
}

static void note_register(struct accessors *accessors, int number)
{
    if (accessors->inputs->are_complete && !(accessors->input_registers >> number & 1))
        note_input(accessors->inputs, UNWIND_INPUT_REGISTER + (uint32_t)number,
                   accessors->request->registers->value[number]);
    accessors->input_registers |= UINT64_C(1) << number;
}

static void note_word(struct accessors *accessors, uint64_t address, uint64_t value)
{
    struct unwind_inputs *inputs = accessors->inputs;
    if (!inputs->are_complete)
        return;
    uint64_t offset = address - accessors->request->registers->value[CPU_FRAME_SP];
    inputs->are_complete = offset < UNWIND_INPUT_REGISTER;
    if (offset != inputs->sources[inputs->count - 1])
        note_input(inputs, (uint32_t)offset, value);
}

static bool read_window(struct accessors *accessors, uint64_t address, unw_word_t *value)
{
    if (!range_has(accessors->window, address) || accessors->window.end - address < sizeof *value)
        return false;
    memcpy(value, accessors->window_bytes + (address - accessors->window.start), sizeof *value);
    note_word(accessors, address, *value);
    return true;
}

/* libunwind asks for a word for each byte of CFI, so the part of the file at the last is kept. */
static bool read_table(struct accessors *accessors, uint64_t address, unw_word_t *value)
{
    struct code *table = &accessors->table;
    if (address - table->address >= table->size && accessors->module) {
        table->address = address;
        table->bytes =
            elf_file_bytes(accessors->module->elf, address - accessors->module->bias, &table->size);
    }
    uint64_t offset = address - table->address;
    if (offset >= table->size || table->size - offset < sizeof *value)
        return false;
    memcpy(value, table->bytes + offset, sizeof *value);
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

/* Reads the stack in blocks, so that a whole walk takes only a few system calls. */
static bool read_stack_block(struct accessors *accessors, uint64_t address, unw_word_t *value)
{
    /* A frame's saved registers lie just below its return address, which is read first. */
    uint64_t start = max_u64(address - 128, align_down(address, CPU_SMALLEST_PAGE));
    size_t size = address_space_read_some(accessors->space, start, accessors->buffer,
                                          sizeof accessors->buffer);
    accessors->window = (struct range){start, start + size};
    return read_window(accessors, address, value);
}

/* Takes the result of one of libunwind-ptrace's accessors, which leave ptrace's errno. Only SIGKILL
 * takes a thread out of its ptrace stop, and requests then fail with ESRCH. */
static bool ptrace_succeeded(struct accessors *accessors, int result)
{
    accessors->thread_was_killed |= result != 0 && errno == ESRCH;
    return result == 0;
}

/* ptrace is refused the memory of a process that has changed its ids or become non-dumpable, with
 * EIO, as for a bad address. */
static bool read_stopped_stack(struct accessors *accessors, uint64_t address, unw_word_t *value)
{
    if (!accessors->is_deep) {
        errno = 0;
        int result =
            _UPT_access_mem(accessors->libunwind, address, value, false, accessors->ptrace);
        if (ptrace_succeeded(accessors, result) || errno != EIO)
            return result == 0;
    }
    address_space_use_thread(accessors->space, accessors->request->tid);
    return read_stack_block(accessors, address, value);
}

bool accessors_read_word(struct accessors *accessors, uint64_t address, uint64_t *value)
{
    if (++accessors->reads > MAX_READS_PER_FRAME)
        return false;
    if (address == TABLE_ADDRESS) {
        *value = 0;
        return true;
    }
    if (read_window(accessors, address, value) || read_table(accessors, address, value) ||
        read_module(accessors->module, address, value))
        return true;
    switch (accessors->request->source) {
    case UNWIND_COPY:
        accessors->read_outside_copy = true;
        return false;
    case UNWIND_PARKED:
    case UNWIND_STILL:
        return read_stack_block(accessors, address, value);
    default:
        return read_stopped_stack(accessors, address, value);
    }
}

bool accessors_read_register(struct accessors *accessors, int number, uint64_t *value)
{
    if (number < 0 || number >= CPU_FRAME_REGISTERS)
        return false;
    note_register(accessors, number);
    if (accessors->known_registers >> number & 1) {
        *value = accessors->registers.value[number];
        return true;
    }
    errno = 0;
    if (!ptrace_succeeded(accessors, _UPT_access_reg(accessors->libunwind, number, value, false,
                                                     accessors->ptrace)))
        return false;
    accessors_set_register(accessors, number, *value);
    return true;
}

void accessors_set_register(struct accessors *accessors, int number, uint64_t value)
{
    accessors->registers.value[number] = value;
    accessors->known_registers |= UINT64_C(1) << number;
}

/* unw_set_reg() changes the cursor, and then writes to wherever the register was saved. */
static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    struct accessors *accessors = argument;
    (void)space;
    if (write)
        return 0;
    if (!accessors_read_word(accessors, address, value)) {
        accessors->has_failed_read = true;
        return -UNW_EINVAL;
    }
    struct range rewritten = accessors->instructions;
    for (size_t i = 0; rewritten.end && i < sizeof *value; i++) {
        if (range_has(rewritten, address + i))
            ((uint8_t *)value)[i] = accessors->rewritten.items[address + i - rewritten.start];
    }
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    (void)space;
    return write || accessors_read_register(argument, number, value) ? 0 : -UNW_EBADREG;
}

void accessors_open(struct accessors *accessors, struct address_space *space)
{
    unw_accessors_t callbacks = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    accessors->space = space;
    accessors->libunwind = unw_create_addr_space(&callbacks, 0);
    if (!accessors->libunwind)
        abort(); /* out of memory */
    /* The cache keeps its default size: libunwind maps one of any other, and never unmaps it. */
    unw_set_caching_policy(accessors->libunwind, UNW_CACHE_GLOBAL);
}

void accessors_close(struct accessors *accessors)
{
    unw_destroy_addr_space(accessors->libunwind);
    VEC_FREE(&accessors->rewritten);
}

void accessors_begin(struct accessors *accessors, const struct unwind_request *request,
                     struct unwind_inputs *inputs)
{
    accessors->request = request;
    accessors->inputs = inputs;
    accessors->input_registers = inputs->count = 0;
    inputs->are_complete = request->source == UNWIND_COPY || request->source == UNWIND_PARKED;
    note_register(accessors, CPU_FRAME_PC);
    note_register(accessors, CPU_FRAME_SP);
    accessors->is_deep = accessors->read_outside_copy = accessors->thread_was_killed = false;
    accessors->window = (struct range){0};
    accessors->window_bytes = accessors->buffer;
    accessors_enter_frame(accessors, NULL);

    if (request->source == UNWIND_STOPPED || request->source == UNWIND_STOPPED_AT_RETURN) {
        accessors->known_registers = 0;
        accessors->ptrace = _UPT_create(request->tid);
        if (!accessors->ptrace)
            abort(); /* out of memory */
        return;
    }
    accessors->registers = *request->registers;
    accessors->known_registers = UINT64_MAX;
    if (request->source != UNWIND_COPY) {
        address_space_use_thread(accessors->space, request->tid);
    } else {
        uint64_t sp = request->registers->value[CPU_FRAME_SP];
        accessors->window = (struct range){sp, sp + request->copy_size};
        accessors->window_bytes = request->copy;
    }
}

void accessors_end(struct accessors *accessors)
{
    if (accessors->ptrace)
        _UPT_destroy(accessors->ptrace);
    accessors->ptrace = NULL;
}

void accessors_enter_frame(struct accessors *accessors, const struct module *module)
{
    accessors->module = module && module->elf ? module : NULL;
    accessors->has_no_cfi = !accessors->module;
    accessors->has_failed_read = false;
    accessors->instructions = (struct range){0};
    accessors->reads = 0;
    accessors->table.size = 0;
}
