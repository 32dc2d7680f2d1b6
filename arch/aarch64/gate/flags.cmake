set(GATE_CPU_FLAGS -mgeneral-regs-only -mno-outline-atomics -mbranch-protection=none)
