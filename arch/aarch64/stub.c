/* No indirect branch leaves every register as it was, so the stub returns by a direct one. */
#include "arch/stub.h"

#include <sys/syscall.h>

#include "arch/thunk.h"
#include "assemble.h"
#include "regset.h"
#include "settled_call.h"
#include "sve_header.h"

/* The register set of SME's streaming mode, which the headers of Debian 11 lack. */
#define STREAMING_REGISTER_SET 0x40b

enum {
    FFR = VECTORS + 16,
    KEPT_OF_VECTOR = 16, /* the bytes that outlast a system call */
};

/* The calls change x0 to x8, but for x7, which the kernel would not let us change. */
#define DESCRIPTOR 6
static const unsigned CHANGED[] = {0, 1, 2, 3, 4, 5, DESCRIPTOR, SYSCALL_NUMBER};

enum {
    MASK_AT = STUB_NAME_SIZE,
    VALUES_AT = MASK_AT + 8,
    OPEN_AT = VALUES_AT + sizeof(uint64_t) * COUNT_OF(CHANGED),
    CALL_AT = OPEN_AT + 3 * 4,
    CLOSED_AT = CALL_AT + 4 * 4
};

/* One register of SVE, numbered from the first vector to FFR. */
struct sve_register {
    const uint8_t *bytes;
    size_t size;
    bool is_lost; /* a system call would change it */
};

static struct sve_register sve_register_at(const struct fragile_registers *fragile, unsigned number)
{
    const struct sve_header *header = (const void *)fragile->sve;
    size_t vector = header->vector_size, predicate = vector / 8;
    size_t vectors_before = min_u64(number, VECTORS);
    struct sve_register found = {fragile->sve + sizeof *header + vectors_before * vector +
                                     (number - vectors_before) * predicate,
                                 number < VECTORS ? vector : predicate, false};
    for (size_t i = number < VECTORS ? KEPT_OF_VECTOR : 0; i < found.size; i++)
        found.is_lost |= found.bytes[i] != 0;
    return found;
}

int stub_save_fragile(pid_t tid, struct fragile_registers *fragile)
{
    struct sve_header streaming = {0};
    regset_read(tid, STREAMING_REGISTER_SET, &streaming, sizeof streaming);
    if (streaming.flags & HAS_SVE_STATE)
        return -EBUSY;

    fragile->size = 0;
    int size = regset_read(tid, NT_ARM_SVE, fragile->sve, sizeof fragile->sve);
    if (size < 0)
        return size == -EINVAL ? 0 : size; /* the CPU has no SVE */
    const struct sve_header *header = (const void *)fragile->sve;
    for (unsigned number = 0; header->flags & HAS_SVE_STATE && number <= FFR; number++)
        fragile->size = sve_register_at(fragile, number).is_lost ? header->size : fragile->size;
    return 0;
}

int stub_restore_fragile(pid_t tid, const struct fragile_registers *fragile)
{
    return fragile->size ? regset_write(tid, NT_ARM_SVE, fragile->sve, fragile->size) : 0;
}

/* Loads one register from a copy that lies in the midst of the code. FFR is loaded by way of p0. */
static void restore_sve_register(uint8_t **at, unsigned number, struct sve_register saved)
{
    uint8_t *copy = *at + sizeof(uint32_t), *after = copy + align_up(saved.size, sizeof(uint32_t));
    put_branch(at, ALWAYS, after);
    memcpy(copy, saved.bytes, saved.size);
    *at = after;
    put_address(at, 0, copy);
    if (number < VECTORS)
        put(at, 0x85804000 | number); /* ldr zN, [x0] */
    else
        put(at, 0x85800000 | (number - VECTORS) % 16); /* ldr pN, [x0] */
    if (number == FFR)
        put(at, 0x25289000); /* wrffr p0.b */
}

/* False if that would not end before `limit`. */
static bool restore_sve(uint8_t **at, const uint8_t *limit, const struct fragile_registers *fragile)
{
    enum {
        MOST_CODE = 5 * sizeof(uint32_t)
    };
    for (unsigned number = FFR + 1; fragile->size && number-- > 0;) {
        struct sve_register saved = sve_register_at(fragile, number);
        if (!saved.is_lost && !(number == VECTORS && sve_register_at(fragile, FFR).is_lost))
            continue;
        if (saved.size + MOST_CODE > (size_t)(limit - *at))
            return false;
        restore_sve_register(at, number, saved);
    }
    return true;
}

/* The stub uses no stack, since the thread's may be tiny, and changes no flags. */
bool stub_build(const char *name, const struct thread_context *saved, uint64_t address,
                struct stub *stub)
{
    struct user_regs_struct r = settled_call_registers(&saved->registers);
    uint8_t *bytes = memset(stub->bytes, 0, sizeof stub->bytes), *at = bytes + MASK_AT;
    memcpy(bytes, name, strnlen(name, STUB_NAME_SIZE - 1));
    put_bytes(&at, &saved->signal_mask, sizeof saved->signal_mask);
    for (size_t i = 0; i < COUNT_OF(CHANGED); i++)
        put_bytes(&at, &r.regs[CHANGED[i]], sizeof(uint64_t));

    put(&at, A64_SVC_0); /* OPEN_AT */
    put(&at, move(DESCRIPTOR, 0));
    put_branch(&at, ALWAYS, bytes + CALL_AT + CPU_SYSCALL_SIZE);
    put(&at, A64_SVC_0); /* CALL_AT */

    put(&at, move(0, DESCRIPTOR));
    put(&at, move_number(SYSCALL_NUMBER, SYS_close));
    put(&at, A64_SVC_0);

    put(&at, move_number(0, SIG_SETMASK));
    put_address(&at, 1, bytes + MASK_AT);
    put(&at, move_number(2, 0));
    put(&at, move_number(3, sizeof saved->signal_mask));
    put(&at, move_number(SYSCALL_NUMBER, SYS_rt_sigprocmask));
    put(&at, A64_SVC_0);

    const size_t last_instructions = (COUNT_OF(CHANGED) + 1) * sizeof(uint32_t);
    if (!restore_sve(&at, bytes + sizeof stub->bytes - last_instructions, &saved->fragile))
        return false;
    for (size_t i = 0; i < COUNT_OF(CHANGED); i++)
        put_load(&at, CHANGED[i], bytes + VALUES_AT + i * sizeof(uint64_t));
    stub->size = (size_t)(at - bytes) + CPU_JUMP_SIZE;
    return thunk_jump(address + (uint64_t)(at - bytes), r.pc, at);
}

bool stub_has_closed(uint64_t address, uint64_t pc)
{
    return pc >= address + CLOSED_AT;
}

/* The kernel would take a first argument that looks like a restart's errno for a result. None of
 * our calls has one. */
void stub_prepare(uint64_t address, const struct stub_call *call, struct registers *registers)
{
    registers_set_pc(registers, address + (call->opens ? OPEN_AT : CALL_AT));
    registers->has_forgotten_call = false;
    memcpy(registers->user.regs, call->arguments, sizeof call->arguments);
    registers->user.regs[DESCRIPTOR] = (uint64_t)call->fd;
    registers->user.regs[SYSCALL_NUMBER] = (uint64_t)call->number;
}
