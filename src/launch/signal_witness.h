/* Tells a signal that was sent to our whole process group from one that was sent to us alone. The
 * kernel does not say which, so a child of ours sits in the group and sees if it gets one too. */
#pragma once

#include "base/common.h"

/* Returns a descriptor, whose closing ends the child; or -1. The signals must be blocked. */
int signal_witness_start(void);

bool signal_witness_also_got(int witness, int signal);
