# The gate runs inside the target, so it takes none of the tracer's flags: no sanitizer, no stack
# protector, no vector registers, and nothing to relocate.
set(CMAKE_C_FLAGS "")
set(CMAKE_ASM_FLAGS "")
set(CMAKE_EXE_LINKER_FLAGS "")
set(CPU_DIR ${PROJECT_SOURCE_DIR}/${ARCH_DIR})
include(${CPU_DIR}/gate/flags.cmake)

add_custom_command(OUTPUT gate.ld DEPENDS gate.ld.in offsets.h
  COMMAND ${CMAKE_C_COMPILER} -E -P -x c -I${PROJECT_SOURCE_DIR}/src -I${CPU_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/gate.ld.in -o gate.ld)

file(GLOB sources CONFIGURE_DEPENDS *.c ${CPU_DIR}/gate/*.S)
add_executable(gate.elf ${sources} gate.ld)
target_include_directories(gate.elf PRIVATE .. ${CPU_DIR} ${CPU_DIR}/gate)
target_compile_options(gate.elf PRIVATE
  ${WARNINGS} -O2 -g0 -ffreestanding -fno-stack-protector -fpie
  -fvisibility=hidden ${GATE_CPU_FLAGS} -fno-jump-tables
  -fasynchronous-unwind-tables)
target_link_options(gate.elf PRIVATE -nostdlib -static -Wl,--build-id=none,-e,gate_enter
  -T ${CMAKE_CURRENT_BINARY_DIR}/gate.ld)
set_target_properties(gate.elf PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/gate.ld)
