# Makes a wheel for other machines: it carries every library but libc, with its licence.
# The libraries are Debian's, and dpkg knows their licences.

# Python has an OpenSSL and a zlib too, so ours are linked in, where their symbols are hidden.
foreach(pair libssl:ssl libcrypto:crypto zlib:z)
  string(REGEX MATCH "(.*):(.*)" _ ${pair})
  set(module ${CMAKE_MATCH_1})
  find_library(SIXPHASE_ARCHIVE_${module} lib${CMAKE_MATCH_2}.a HINTS ${${module}_LIBDIR} REQUIRED)
  set_target_properties(PkgConfig::${module} PROPERTIES INTERFACE_LINK_LIBRARIES ${SIXPHASE_ARCHIVE_${module}})
endforeach()
target_link_options(sixphase PRIVATE LINKER:--no-undefined LINKER:--gc-sections LINKER:--strip-all)

# The other archives are not position-independent, so auditwheel adds those libraries as files.
# sixctl links the archives of them all, and of its own.
get_target_property(carried sixctl LINK_LIBRARIES)
list(FILTER carried INCLUDE REGEX "^/.*\\.a$")
list(REMOVE_DUPLICATES carried)

set(licences ${SKBUILD_METADATA_DIR}/licenses)
foreach(library ${carried})
  file(REAL_PATH ${library} library)
  execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([^:]+):")
    message(FATAL_ERROR "The licence of ${library} is unknown, since no Debian package has it.")
  endif()
  set(package ${CMAKE_MATCH_1})
  execute_process(COMMAND dpkg-query --show "--showformat=\${source:Package}_\${source:Version}"
                          ${package} OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "_[0-9]+:" _ source ${source})
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${licences}/${source} COMPONENT python)
  # A notice gives the Apache licence only by its path on Debian.
  file(STRINGS ${notice} cited REGEX "common-licenses/Apache-2.0")
  if(cited)
    install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION ${licences}/${source} COMPONENT python)
  endif()
endforeach()
