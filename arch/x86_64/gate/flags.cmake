# The gate saves only the general registers, so the compiler must use no others. Clang 11 ignores
# -mgeneral-regs-only on x86, so the other kinds are named one by one.
set(GATE_CPU_FLAGS -mno-sse -mno-mmx -mno-80387 -fcf-protection=none)
