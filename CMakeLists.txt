cmake_minimum_required(VERSION 3.25)
project(sixphase VERSION 0.1.0 LANGUAGES C DESCRIPTION "An event loop, HTTP server and cluster as one C library")

option(SIXPHASE_TESTS "Build the tests, which need cmocka" OFF)
option(SIXPHASE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SIXPHASE_STRICT "Treat warnings as errors" OFF)
set(SIXPHASE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(SIXPHASE_LLHTTP_SOURCE "" CACHE PATH "An llhttp release to build in, instead of the system's")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla
                    $<$<BOOL:${SIXPHASE_STRICT}>:-Werror>)
if(SIXPHASE_SANITIZE)
  add_compile_options(-fsanitize=${SIXPHASE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SIXPHASE_SANITIZE})
endif()

add_subdirectory(libcore)
if(SIXPHASE_TESTS)
  enable_testing()
  add_subdirectory(tests/core)
endif()
