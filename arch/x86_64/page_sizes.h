/* x86-64: the page sizes that a kernel may have. page_size() gives that of the running one.
 * Assembly code and the gate's linker script include this file too. */
#pragma once

#define CPU_SMALLEST_PAGE 4096
#define CPU_LARGEST_PAGE 4096
