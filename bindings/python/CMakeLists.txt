file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(sixphase_python MODULE WITH_SOABI ${sources} sixphase/generated/raw.c)
target_link_libraries(sixphase_python PRIVATE sixphase)
target_compile_options(sixphase_python PRIVATE -fno-plt)
set_target_properties(sixphase_python PROPERTIES OUTPUT_NAME _native)
set_source_files_properties(sixphase/generated/raw.c PROPERTIES COMPILE_OPTIONS
  "-O1;-Wno-unused-parameter;-Wno-missing-field-initializers;-Wno-shadow")

if(SKBUILD)
  # A wheel carries the library. The loader knows it by its soname, so a process gets only one.
  set_target_properties(sixphase_python PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS sixphase_python DESTINATION sixphase COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:sixphase> DESTINATION sixphase
          RENAME $<TARGET_SONAME_FILE_NAME:sixphase> COMPONENT python)
  option(SIXPHASE_PORTABLE "Make a wheel that needs no library but libc" OFF)
  if(SIXPHASE_PORTABLE)
    include(portable.cmake)
  endif()
elseif(SIXPHASE_PYTHON_DIR)
  # For a system's package, which uses the system's copy of the library.
  install(TARGETS sixphase_python DESTINATION ${SIXPHASE_PYTHON_DIR}/sixphase)
  install(DIRECTORY sixphase DESTINATION ${SIXPHASE_PYTHON_DIR}
          FILES_MATCHING REGEX "\\.(py|pyi|typed)$" PATTERN __pycache__ EXCLUDE)
  # With this, pip sees that it is installed.
  file(GENERATE OUTPUT METADATA CONTENT "Metadata-Version: 2.1\nName: sixphase\nVersion: ${PROJECT_VERSION}\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/METADATA
          DESTINATION ${SIXPHASE_PYTHON_DIR}/sixphase-${PROJECT_VERSION}.dist-info)
else()
  # For development: the package is imported from this folder, and its library from the prefix.
  set_target_properties(sixphase_python PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS sixphase_python DESTINATION ${CMAKE_CURRENT_SOURCE_DIR}/sixphase)
  file(GENERATE OUTPUT sixphase.pth CONTENT "${CMAKE_CURRENT_SOURCE_DIR}\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sixphase.pth DESTINATION ${Python_SITELIB})
endif()

if(NOT SKBUILD)
  file(GENERATE OUTPUT sixphase CONTENT
       "#!${Python_EXECUTABLE}\nimport sys\n\nfrom sixphase.cli import main\n\nif __name__ == \"__main__\":\n    sys.exit(main())\n")
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/sixphase TYPE BIN)
endif()
