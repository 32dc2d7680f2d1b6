/* Recognizes the code at both ends of a call by its bytes. */
#include "arch/frame_layout.h"
#include "arch/pointer_flow.h"

#define DIRECT_CALL 0xe8

/* Linux does not enforce endbr64 in user space, so it is relocated like any other instruction. */
size_t code_landing_pad(struct code function)
{
    (void)function;
    return 0;
}

/* The length of an indirect call, from its opcode on: 0xff, a ModRM byte, and what that asks for.
 */
static size_t indirect_call_length(const uint8_t *bytes, size_t size)
{
    unsigned mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, base = bytes[1] & 7;
    bool has_index_byte = mode != 3 && base == 4;
    if (bytes[0] != 0xff || operation != 2 || (has_index_byte && size < 3))
        return 0;
    base = has_index_byte ? bytes[2] & 7 : base;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 2 + has_index_byte + displacement;
}

/* This runs for each frame of a sample, so it does without a decoder. */
bool code_ends_in_call(struct code before_return)
{
    for (size_t size = 2; size <= min_u64(before_return.size, CALL_MAX_BYTES); size++) {
        const uint8_t *start = before_return.bytes + before_return.size - size;
        if ((size == DIRECT_CALL_BYTES && start[0] == DIRECT_CALL) ||
            indirect_call_length(start, size) == size)
            return true;
    }
    return false;
}

uint64_t code_direct_call_target(struct code before_return)
{
    int32_t distance;
    if (before_return.size != DIRECT_CALL_BYTES || before_return.bytes[0] != DIRECT_CALL)
        return 0;
    memcpy(&distance, before_return.bytes + 1, sizeof distance);
    return before_return.address + DIRECT_CALL_BYTES + (uint64_t)(int64_t)distance;
}

/* Searches for `syscall` followed by `xor %ebp, %ebp`: every C library clears the frame pointer in
 * a new thread, as the ABI asks for the outermost frame. */
bool code_starts_thread(struct code before_return)
{
    static const uint8_t SYSCALL[] = {0x0f, 0x05}, CLEAR_EBP[] = {0x31, 0xed};
    if (before_return.size < THREAD_START_BYTES)
        return false;
    const uint8_t *end = before_return.bytes + before_return.size;
    const uint8_t *call = memmem(before_return.bytes, before_return.size, SYSCALL, sizeof SYSCALL);
    return call && memmem(call, (size_t)(end - call), CLEAR_EBP, sizeof CLEAR_EBP);
}
