/* The size of this kernel's pages, which on some CPUs is known only at run time. */
#pragma once

#include <stdint.h>
#include <unistd.h>

static inline uint64_t page_size(void)
{
    return (uint64_t)getpagesize();
}
