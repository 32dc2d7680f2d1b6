# The gate saves only the general registers, so the compiler must use no others. Outline atomics
# would need a library, and a variable that says what the CPU has.
set(GATE_CPU_FLAGS -mgeneral-regs-only -mno-outline-atomics -mbranch-protection=none)
