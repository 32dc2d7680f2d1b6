/* The names of the system calls in which a thread can wait. */
#pragma once

/* NULL for any other. */
const char *syscall_name(long number);
