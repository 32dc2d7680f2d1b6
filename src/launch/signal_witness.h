/* Distinguishes a signal sent to our whole process group from one sent to us alone. The kernel does
 * not say which it was, so a child of ours, the witness, stays in the group and reports whether it
 * got the signal too. */
#pragma once

#include "base/common.h"

/* Forks the witness. Returns a socket to it, or -1; the witness exits when that is closed. The
 * signals must already be blocked. */
int signal_witness_start(void);

bool signal_witness_also_got(int witness, int signal);
