/* Our own table of file descriptors. */
#pragma once

#include <sys/resource.h>

/* Opens /dev/null in place of a closed stdin, stdout or stderr. Otherwise the next file that we
 * open would get that number, and our messages with it. */
void descriptors_fill_standard(void);

/* Raises our soft limit to the hard one, since each module keeps a descriptor open. Returns the
 * limit that we were started with. */
struct rlimit descriptors_raise_limit(void);
