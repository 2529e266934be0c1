# Components: `program` or `static-program`, and the `data` that goes with either.
include(GNUInstallDirs)

# Jobs run a copy of the program from the state folder, so a search path must never use $ORIGIN.
set_target_properties(stint PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS stint COMPONENT program)

# The same objects, linked with the C library too. stint looks up no user or host name, which a
# static glibc could not do. The linker's warning about dlopen is for SQLite's extensions, which are off.
include(CheckLinkerFlag)
check_linker_flag(CXX -static STINT_HAS_STATIC_LIBC)
if(STINT_BUNDLE AND STINT_HAS_STATIC_LIBC AND NOT stint_missing_archives)
  add_executable(stint_static src/main.cpp)
  target_link_libraries(stint_static PRIVATE stint_cli -static)
  set_target_properties(stint_static PROPERTIES OUTPUT_NAME stint RUNTIME_OUTPUT_DIRECTORY static)
  if(NOT STINT_TESTS)
    set_target_properties(stint_static PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  install(TARGETS stint_static COMPONENT static-program EXCLUDE_FROM_ALL)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME data)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES share/stint-controller.sbatch DESTINATION ${data}/stint)
install(FILES share/completions/stint.bash DESTINATION ${data}/bash-completion/completions RENAME stint)
install(FILES share/completions/stint.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES share/completions/stint.zsh DESTINATION ${data}/zsh/site-functions RENAME _stint)
install(FILES packaging/modulefile DESTINATION ${data}/modulefiles/stint RENAME ${PROJECT_VERSION})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS
        REGEX "/examples/[^/]+/(\\.stint|out|__pycache__|mosaic\\.png|stint-report\\.html)$" EXCLUDE)
