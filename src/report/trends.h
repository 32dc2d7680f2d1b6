/* Finds how the live bytes of each call site changed. */
#pragma once

#include "output/profile.h"
#include "report/recording.h"

void trends_find(struct profile *profile, const struct recorded_process *processes);
