# `cpack -G DEB` and `cpack -G TGZ`. scripts/package runs both.
set(STINT_MAINTAINER "stint" CACHE STRING "The Maintainer field of the .deb")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME stint-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION "stint asks Slurm for what each task needs, worked out from earlier results,
and stays light on the scheduler. Without Slurm it runs tasks locally.")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageFormat.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER ${STINT_MAINTAINER})
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Many sites build Slurm themselves, and only the examples need Python.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client, python3")

include(CPack)
