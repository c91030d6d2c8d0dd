pkg_check_modules(ctl_libraries REQUIRED QUIET IMPORTED_TARGET json-c yaml-0.1 ncursesw)

# These are compiled in, so that the program is one file wherever it is installed.
set(embedded "")
foreach(name preload.cjs evaluate.cjs sample.config.js help.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS share/${name})
  file(READ share/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND embedded "const char embedded_${symbol}[] = \"${text}\";\n")
endforeach()
file(GENERATE OUTPUT embedded.c CONTENT "${embedded}")

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_executable(sixctl ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_include_directories(sixctl PRIVATE .)
target_link_options(sixctl PRIVATE LINKER:--as-needed LINKER:--gc-sections)

# Every app has a sixctl process, and every command is one. Loading ten shared libraries would
# double their memory and their time to start.
option(SIXPHASE_CTL_ARCHIVES "Link sixctl's libraries into it, where they have archives" ON)
if(SIXPHASE_CTL_ARCHIVES)
  # At a fixed address, OpenSSL's tables are not rewritten, and so copied, in each process.
  # Sorting puts the constants that are used on fewer pages.
  target_link_options(sixctl PRIVATE -no-pie LINKER:--sort-section=name)
  add_dependencies(sixctl sixphase_static)
  target_include_directories(sixctl PRIVATE ../include)
  target_include_directories(sixctl SYSTEM PRIVATE ${ctl_libraries_INCLUDE_DIRS})
  target_compile_options(sixctl PRIVATE ${ctl_libraries_CFLAGS_OTHER})
  target_link_libraries(sixctl PRIVATE $<TARGET_FILE:sixphase_static>)
  foreach(module ctl_libraries ${SIXPHASE_MODULES})
    foreach(name ${${module}_STATIC_LIBRARIES})
      if(NOT name MATCHES "^(m|dl|rt|pthread)$")
        # An archive in a later folder would be another version than the headers.
        find_library(SIXCTL_LIBRARY_${name} NAMES lib${name}.a lib${name}_a.a ${name} NAMES_PER_DIR
                     HINTS ${${module}_LIBRARY_DIRS} REQUIRED)
        set(name ${SIXCTL_LIBRARY_${name}})
      endif()
      list(APPEND libraries ${name})
    endforeach()
  endforeach()
  target_link_libraries(sixctl PRIVATE -Wl,--start-group ${libraries} -Wl,--end-group Threads::Threads)
else()
  target_link_libraries(sixctl PRIVATE sixphase_static PkgConfig::ctl_libraries)
endif()

if(SKBUILD)
  install(TARGETS sixctl DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT sixctl)
  set(data ${SKBUILD_DATA_DIR}/share)
else()
  install(TARGETS sixctl COMPONENT sixctl)
  set(data ${CMAKE_INSTALL_DATADIR})
endif()
install(FILES share/sixctl.1 DESTINATION ${data}/man/man1 COMPONENT sixctl)
install(FILES share/completion.bash DESTINATION ${data}/bash-completion/completions RENAME sixctl COMPONENT sixctl)
install(FILES share/completion.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _sixctl COMPONENT sixctl)
install(FILES share/completion.fish DESTINATION ${data}/fish/vendor_completions.d RENAME sixctl.fish COMPONENT sixctl)
