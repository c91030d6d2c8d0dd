# Each test_*.c is one cmocka program, linked with all of support/. Tests use the public ABI.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PUBLIC -Wno-unused-parameter -O1)
target_link_libraries(test_support PUBLIC sixphase PkgConfig::cmocka Threads::Threads)

set(timeout 120)
if(CMAKE_CROSSCOMPILING)
  # Emulated TLS is fifty times slower.
  set(timeout 1200)
endif()

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout})
endforeach()

target_link_libraries(test_tls_peer PRIVATE PkgConfig::libssl PkgConfig::libcrypto)
