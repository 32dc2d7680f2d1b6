/* The account of a process's memory as text, and what to do about it. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

/* Finds up to `most` processes that have an account, those with the most memory first. Returns how
 * many have one, which may be more. */
size_t describe_largest_accounts(const struct profile *profile,
                                 const struct profile_process **largest, size_t most);

/* Appends a heading and the parts, as whole lines. */
void describe_account_table(struct buffer *out, const struct process_info *process);

/* The caller frees the texts below. */

/* The same on one line. */
char *describe_account(const struct process_info *process);

/* Why the allocator's figures are unknown or partial, as a clause; or NULL. */
char *describe_account_note(const struct memory_account *account);

/* Sentences with the remedy for memory that is held but not in use; NULL if there is little. */
char *describe_account_remedy(const struct memory_account *account);
