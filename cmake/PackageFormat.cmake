# CPack reads this once for each format.
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)
if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_INSTALL_CMAKE_PROJECTS ${build} stint program / ${build} stint data /)
  list(APPEND CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
else()
  set(CPACK_INSTALL_CMAKE_PROJECTS ${build} stint static-program / ${build} stint data /)
endif()
