/* The status that waitpid() gives for a process that has ended. */
#pragma once

/* Of a process that was neither our child nor traced. WIFEXITED() and WIFSIGNALED() are false. */
#define WAIT_STATUS_UNKNOWN (-1)
