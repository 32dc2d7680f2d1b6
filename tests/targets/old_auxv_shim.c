/* An LD_PRELOAD library that hides AT_HWCAP2, by which kernels from 5.9 on allow rdfsbase. */
#include <dlfcn.h>
#include <sys/auxv.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names
unsigned long getauxval(unsigned long type)
{
    unsigned long (*next)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");

    return type == AT_HWCAP2 ? 0 : next(type);
}
