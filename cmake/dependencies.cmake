# Finds the libraries that the core is built on. Nothing is downloaded.
#
# Sets SIXPHASE_LIBRARIES (what to link), and SIXPHASE_MODULES (their pkg-config names).
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(SIXPHASE_LIBRARIES Threads::Threads)
set(SIXPHASE_MODULES "")
set(missing "")

macro(sixphase_need module minimum)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL "${module}>=${minimum}")
  if(${module}_FOUND)
    list(APPEND SIXPHASE_LIBRARIES PkgConfig::${module})
    list(APPEND SIXPHASE_MODULES ${module})
  else()
    list(APPEND missing "${module} ${minimum} or later")
  endif()
endmacro()

sixphase_need(libuv 1.44.2)
sixphase_need(libnghttp2 1.52)
sixphase_need(libcares 1.18.1)
sixphase_need(libssl 3.0)
sixphase_need(libcrypto 3.0)
sixphase_need(zlib 1.2.13)

# llhttp before 9.2.1 has request-smuggling faults (CVE-2023-30589, CVE-2024-27982).
if(SIXPHASE_LLHTTP_SOURCE)
  file(GLOB llhttp_sources "${SIXPHASE_LLHTTP_SOURCE}/src/*.c")
  if(NOT llhttp_sources)
    message(FATAL_ERROR "${SIXPHASE_LLHTTP_SOURCE} is not an llhttp release: it has no src/*.c")
  endif()
  add_library(sixphase_llhttp OBJECT ${llhttp_sources})
  target_include_directories(sixphase_llhttp SYSTEM PUBLIC "${SIXPHASE_LLHTTP_SOURCE}/include")
  list(APPEND SIXPHASE_LIBRARIES sixphase_llhttp)
  set(SIXPHASE_LLHTTP_OBJECTS $<TARGET_OBJECTS:sixphase_llhttp>)
else()
  sixphase_need(libllhttp 9.2.1)
  # Its soname changes with every minor version, so link its archive where there is one.
  find_library(SIXPHASE_LLHTTP_ARCHIVE libllhttp.a HINTS ${libllhttp_LIBDIR})
  if(libllhttp_FOUND AND SIXPHASE_LLHTTP_ARCHIVE)
    set_target_properties(PkgConfig::libllhttp PROPERTIES INTERFACE_LINK_LIBRARIES ${SIXPHASE_LLHTTP_ARCHIVE})
  endif()
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "sixphase needs ${missing}.\n"
                      "On Debian, this installs all that it needs: ${PROJECT_SOURCE_DIR}/dev setup")
endif()
