/* A library to preload. It rewrites the entry of the C library's mmap, as another tool's hook
 * would, to jump to a replacement that makes the system call itself. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "machine.h"

static long replacement(void *address, size_t size, int access, int flags, int file, off_t offset)
{
    return syscall(SYS_mmap, address, size, access, flags, file, offset);
}

__attribute__((constructor)) static void patch(void)
{
    static const code_unit JUMP[] = {JUMP_TO_NEXT_WORD};
    uint8_t *entry = dlsym(RTLD_NEXT, "mmap"), *page = entry - (uintptr_t)entry % PAGE;
    uintptr_t target = (uintptr_t)replacement;

    CHECK(mprotect(page, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    memcpy(entry, JUMP, sizeof JUMP);
    memcpy(entry + sizeof JUMP, &target, sizeof target);
    publish_code(entry, sizeof JUMP);
    CHECK(mprotect(page, 2 * PAGE, PROT_READ | PROT_EXEC) == 0);
}
