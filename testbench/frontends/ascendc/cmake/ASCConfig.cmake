# find_package(ASC) adds the language ASC. An executable of it is a shared object, which `npuwave run` runs.
if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "npuwave's package ASC needs CMake 4.4 or later, but this is ${CMAKE_VERSION}")
endif()

# This file is in a build directory, or in share/cmake/ASC under a prefix.
find_program(NPUWAVE_PROGRAM npuwave REQUIRED HINTS "${CMAKE_CURRENT_LIST_DIR}" "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
execute_process(
  COMMAND "${NPUWAVE_PROGRAM}" --ascendc-directory
  OUTPUT_VARIABLE NPUWAVE_ASCENDC_DIRECTORY OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY
)
list(APPEND CMAKE_MODULE_PATH "${NPUWAVE_ASCENDC_DIRECTORY}/cmake")

# The vendor's libraries that projects name. npuwave itself has what it models of them.
foreach(library IN ITEMS ascendalog ascendcl graph_base platform register runtime tiling_api unified_dlog)
  if(NOT TARGET ${library})
    add_library(${library} INTERFACE IMPORTED GLOBAL)
  endif()
endforeach()

function(ascendc_compile_definitions)
  target_compile_definitions(${ARGV})
endfunction()

function(ascendc_compile_options)
  target_compile_options(${ARGV})
endfunction()

function(ascendc_include_directories)
  target_include_directories(${ARGV})
endfunction()
