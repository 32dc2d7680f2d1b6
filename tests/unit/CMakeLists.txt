pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# COMPONENT/test_NAME.c becomes the program test_COMPONENT_NAME, linked with that component. So does
# COMPONENT/CPU/test_NAME.c, on that CPU.
set(CPU ${CMAKE_SYSTEM_PROCESSOR})
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */${CPU}/test_*.c)
foreach(source ${tests})
  string(REGEX MATCH "^([^/]*).*/test_(.*)\\.c$" matched ${source})
  set(name test_${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${CMAKE_MATCH_1} PkgConfig::CMOCKA)
  target_include_directories(${name} PRIVATE ${CMAKE_MATCH_1}/${CPU})
  target_compile_definitions(${name} PRIVATE TESTS_DIR="${PROJECT_SOURCE_DIR}/tests"
    OBJDUMP="${CMAKE_OBJDUMP}" LIBRARIES="${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

if(TARGET test_arch_frame_layout_libraries)
  target_link_libraries(test_arch_frame_layout_libraries PRIVATE DW)
endif()

# The tracer does not link the gate's side of the ring, so its test compiles it.
target_sources(test_gate_ring PRIVATE ${PROJECT_SOURCE_DIR}/src/gate/ring.c)
target_include_directories(test_gate_ring PRIVATE ${PROJECT_SOURCE_DIR}/${ARCH_DIR}/gate)

set(GATE_DIR ${PROJECT_SOURCE_DIR}/src/gate)
target_sources(test_gate_call PRIVATE ${GATE_DIR}/copy.c ${GATE_DIR}/mapping_calls.c
                                      ${GATE_DIR}/ring.c ${GATE_DIR}/table_range.c)
target_include_directories(test_gate_call PRIVATE ${PROJECT_SOURCE_DIR}/${ARCH_DIR}/gate)
