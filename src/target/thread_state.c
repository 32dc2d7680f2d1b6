#include "target/thread_state.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "procfs/task.h"

/* Room for the vector registers. The kernel leaves out what does not fit: the matrix registers. */
#define VECTOR_BYTES 4096

struct thread_state thread_state_read(pid_t tid)
{
    struct thread_state thread = {.tid = tid};
    struct kernel_entry entry;
    thread.has_registers = registers_read(tid, &thread.registers) == 0;
    if (!thread.has_registers) {
        thread.sp = task_read_kernel_entry(tid, &entry) ? entry.sp : 0;
        return thread;
    }
    registers_recover_syscall(tid, &thread.registers);
    thread.sp = registers_sp(&thread.registers);
    uint8_t bytes[VECTOR_BYTES];
    struct iovec vectors = {bytes, sizeof bytes};
    if (ptrace(PTRACE_GETREGSET, tid, CPU_VECTOR_REGISTER_SET, &vectors) == 0)
        buffer_append(&thread.vectors, bytes, vectors.iov_len);
    return thread;
}

void thread_states_copy(const thread_state_list *threads, thread_state_list *copies)
{
    VEC_EACH (thread, threads) {
        struct thread_state *copy = VEC_PUSH(copies, *thread);
        copy->vectors = copy->stack = (struct buffer){0};
        buffer_append(&copy->vectors, thread->vectors.items, thread->vectors.count);
        buffer_append(&copy->stack, thread->stack.items, thread->stack.count);
    }
}

void thread_states_release(thread_state_list *threads)
{
    VEC_EACH (thread, threads) {
        VEC_FREE(&thread->vectors);
        VEC_FREE(&thread->stack);
    }
    VEC_FREE(threads);
}
