cmake_minimum_required(VERSION 3.18)
project(cmemprof-attach VERSION 0.1.0 LANGUAGES C ASM)

option(CMEMPROF_SANITIZE "Build the tracer under ASan and UBSan" OFF)
option(CMEMPROF_STATIC "Link everything into one file that needs no library" OFF)
option(CMEMPROF_WERROR "Treat compiler warnings as errors" OFF)
option(CMEMPROF_TESTS "Build the unit tests (needs cmocka)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(ARCH_DIR arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${ARCH_DIR})
  message(FATAL_ERROR "${CMAKE_SYSTEM_PROCESSOR} is not supported: there is no ${ARCH_DIR}/")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Makes the target NAME of some pkg-config modules.
function(dependency name)
  pkg_check_modules(${name} REQUIRED ${ARGN})
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${${name}_INCLUDE_DIRS})
  if(CMEMPROF_STATIC)
    target_link_libraries(${name} INTERFACE ${${name}_STATIC_LDFLAGS})
  else()
    target_link_libraries(${name} INTERFACE ${${name}_LDFLAGS})
  endif()
endfunction()

dependency(CAPSTONE capstone)
dependency(DW libdw libelf)
dependency(EVENT libevent_extra libevent_core)
dependency(JANSSON jansson)
dependency(LZMA liblzma)
dependency(PROTOBUF libprotobuf-c)
dependency(UNWIND libunwind-ptrace libunwind-generic liblzma)
dependency(ZLIB zlib)
find_library(IBERTY iberty REQUIRED)
find_program(PROTOC protoc-c REQUIRED)

set(WARNINGS -Wall -Wextra -Wshadow $<$<BOOL:${CMEMPROF_WERROR}>:-Werror>)
# GCC 10 forgets that an initializer had designators once it has parsed a compound literal in it.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
  list(APPEND WARNINGS -Wno-missing-field-initializers)
endif()
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE . src ${ARCH_DIR})
target_compile_definitions(settings INTERFACE _GNU_SOURCE CMEMPROF_VERSION="${PROJECT_VERSION}")
target_compile_options(settings INTERFACE ${WARNINGS})
if(CMEMPROF_SANITIZE)
  set(SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(settings INTERFACE ${SANITIZE})
  target_link_options(settings INTERFACE ${SANITIZE})
endif()

# The messages of pprof files, as protobuf-c generates them.
set(PROTO_DIR ${PROJECT_SOURCE_DIR}/output/formats/pprof)
set(MESSAGES_DIR ${PROJECT_BINARY_DIR}/generated)
set(MESSAGES ${MESSAGES_DIR}/profile.pb-c ${MESSAGES_DIR}/facts.pb-c)
list(TRANSFORM MESSAGES APPEND .c OUTPUT_VARIABLE MESSAGE_SOURCES)
list(TRANSFORM MESSAGES APPEND .h OUTPUT_VARIABLE MESSAGE_HEADERS)
file(MAKE_DIRECTORY ${MESSAGES_DIR})
add_custom_command(OUTPUT ${MESSAGE_SOURCES} ${MESSAGE_HEADERS}
  COMMAND ${PROTOC} --proto_path=${PROTO_DIR} --c_out=${MESSAGES_DIR} profile.proto facts.proto
  DEPENDS ${PROTO_DIR}/profile.proto ${PROTO_DIR}/facts.proto VERBATIM)
add_library(messages STATIC ${MESSAGE_SOURCES})
target_include_directories(messages SYSTEM PUBLIC ${MESSAGES_DIR})
target_link_libraries(messages PUBLIC PROTOBUF)

# A component is a static library, made of a folder and its subfolders unless SOURCES says otherwise.
# USES lists every component whose headers and functions it may use, besides base. The lint enforces that
# with contrib/check_layers.py, which reads layers.txt.
file(WRITE ${PROJECT_BINARY_DIR}/layers.txt "")
function(declare_layer)
  string(JOIN " " line ${ARGV})
  file(APPEND ${PROJECT_BINARY_DIR}/layers.txt "${line}\n")
endfunction()

function(component name folders)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "SOURCES;USES;LINKS")
  if(NOT ARG_SOURCES)
    set(ARG_SOURCES ${folders}/*.[cS] ${folders}/*/*.[cS])
  endif()
  if(NOT name STREQUAL "base")
    list(APPEND ARG_USES base)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC settings ${ARG_USES} ${ARG_LINKS})
  declare_layer(${name} ${folders} ${ARG_USES})
endfunction()

component(base    src/base       LINKS m Threads::Threads)
target_link_options(base INTERFACE LINKER:--wrap=free) # see reserve.h
component(runtime src/runtime)
component(procfs  src/procfs)
component(launch  src/launch     USES procfs runtime)
component(arch    arch           SOURCES arch/*.c ${ARCH_DIR}/*.c LINKS CAPSTONE)
component(ptrace  src/ptrace     USES arch procfs)
component(symbols symbols        LINKS DW LZMA ZLIB ${IBERTY})
component(target  src/target     USES arch procfs symbols)
component(profile output         SOURCES output/*.c)
component(summary output/summary USES profile)
component(formats output/formats USES profile summary LINKS ZLIB JANSSON messages)
component(files   output/files   USES formats profile)
component(heap    src/heap       USES profile)
component(inspect src/inspect    USES arch gate hooks procfs profile symbols target)
component(growth  src/growth     USES arch gate heap inspect procfs profile target)
component(unwind  src/unwind     USES arch heap procfs symbols target LINKS UNWIND)
# The gate runs in the target, and src/gate/ builds it. The tracer shares only its table of blocks.
component(gate    src/gate,arch/aarch64/gate,arch/x86_64/gate USES arch SOURCES src/gate/table.c)
component(hooks   src/hooks      USES arch gate symbols target)
component(probe   src/probe      USES arch gate heap hooks procfs profile ptrace symbols target
                                      unwind)
component(report  src/report     USES files formats heap procfs profile summary symbols)
component(serve   src/serve      USES formats procfs profile report LINKS EVENT)
component(cli     src/cli        USES files heap hooks probe profile report serve symbols)
component(session src/session    USES arch cli files formats growth heap hooks inspect launch probe
                                      procfs profile ptrace report runtime serve symbols target
                                      unwind)

file(GLOB page CONFIGURE_DEPENDS output/formats/page/*)
set_source_files_properties(output/formats/page.S PROPERTIES OBJECT_DEPENDS "${page}")

add_subdirectory(src/gate)
set(GATE_FILE ${PROJECT_BINARY_DIR}/src/gate/gate.elf)
set_source_files_properties(src/probe/fast/embed.S PROPERTIES
  COMPILE_DEFINITIONS GATE_FILE="${GATE_FILE}" OBJECT_DEPENDS ${GATE_FILE})
add_dependencies(probe gate.elf)

add_executable(cmemprof-attach src/main.c)
target_link_libraries(cmemprof-attach PRIVATE session)
declare_layer(main src/main.c base cli profile report runtime session)
if(CMEMPROF_STATIC)
  target_link_options(cmemprof-attach PRIVATE -static)
endif()

include(contrib/packaging.cmake)

if(CMEMPROF_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
