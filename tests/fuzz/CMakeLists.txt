# Each fuzz_*.c is one target. Under AddressSanitizer it is a test that runs its seeds and seeded
# mutations of them, or with SIXPHASE_LIBFUZZER a program for campaigns (see campaign.sh).
option(SIXPHASE_LIBFUZZER "Link the fuzz targets with libFuzzer, which needs clang" OFF)
if(NOT SIXPHASE_SANITIZE MATCHES address)
  # They are still described, for the linter.
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
if(SIXPHASE_LIBFUZZER)
  list(FILTER support EXCLUDE REGEX "/replay\\.c$")
endif()
add_library(fuzz_support STATIC ${support})
target_include_directories(fuzz_support PUBLIC .)
target_compile_options(fuzz_support PUBLIC -Wno-unused-parameter -U_FORTIFY_SOURCE)
target_link_libraries(fuzz_support PUBLIC sixphase_static)

# Has a target's calls of each function go to its __wrap_ instead.
function(wrap target scope)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} ${scope} ${ARGN})
endfunction()

wrap(fuzz_support INTERFACE six_now sx_recycle_large_blocks)

function(add_sanitized_test name)
  if(SIXPHASE_SANITIZE MATCHES address)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 240
                         ENVIRONMENT "ASAN_OPTIONS=abort_on_error=1;UBSAN_OPTIONS=abort_on_error=1")
  endif()
endfunction()

add_library(fuzz_confined OBJECT confined/paths.c confined/processes.c)
target_link_libraries(fuzz_confined PUBLIC fuzz_support)
set(process_calls posix_spawn kill sx_child_open sx_child_reap sx_child_signal sx_kill_self_after
    sx_parent_worker_id sx_parent_take)
wrap(fuzz_confined INTERFACE ${process_calls} open opendir mkostemp mkdir unlink rename six_fs_watch bind connect
     getaddrinfo)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
if(NOT SIXPHASE_CTL)
  list(FILTER targets EXCLUDE REGEX "/fuzz_sixctl\\.c$")
endif()
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  if(SIXPHASE_LIBFUZZER)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_sanitized_test(${name})
  endif()
endforeach()

target_link_libraries(fuzz_cluster PRIVATE fuzz_confined)

# Each starve_*.c is a list of scenarios, in which every allocation is failed in turn.
add_library(fuzz_starving OBJECT starving/allocator.c starving/client.c starving/main.c
            starving/openssl.c)
target_link_libraries(fuzz_starving PUBLIC fuzz_support)
wrap(fuzz_starving INTERFACE malloc calloc realloc strdup strndup asprintf realpath opendir fdopendir mmap
     sx_bytes_clear deflateInit2_ inflateInit2_ nghttp2_session_server_new2 BIO_meth_new)
file(GLOB scenarios CONFIGURE_DEPENDS starve_*.c)
foreach(source ${scenarios})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_starving)
  add_sanitized_test(${name})
endforeach()

target_sources(starve_cluster PRIVATE confined/processes.c)
wrap(starve_cluster PRIVATE ${process_calls})

if(SIXPHASE_CTL)
  # All of sixctl but its command line.
  pkg_check_modules(ctl_parsers REQUIRED IMPORTED_TARGET json-c yaml-0.1)
  target_sources(fuzz_sixctl PRIVATE "$<FILTER:$<TARGET_OBJECTS:sixctl>,EXCLUDE,/cli/>")
  target_include_directories(fuzz_sixctl PRIVATE ${PROJECT_SOURCE_DIR}/libcore/ctl)
  target_link_libraries(fuzz_sixctl PRIVATE fuzz_confined PkgConfig::ctl_parsers)
  wrap(fuzz_sixctl PRIVATE control_serve control_run exit _exit closefrom dup2 prctl waitid six_signal_new
       six_server_listen_fd tree_signal)
endif()
