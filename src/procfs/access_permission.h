/* Finds which of the kernel's rules for who may trace whom is in the way. A cause is stated only if
 * the evidence shows it. What is merely possible is said as such, in the remedy. */
#pragma once

#include "base/failure.h"
#include "procfs/access_evidence.h"

/* Fails only if an attempt to attach is sure to fail. */
MUST_CHECK int access_permission_check(const struct access_evidence *evidence, struct failure *why);

/* Explains an attempt that was refused with EPERM or EACCES. Always fails. */
int access_permission_explain(const struct access_evidence *evidence, struct failure *why);
