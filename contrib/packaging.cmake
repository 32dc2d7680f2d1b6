# What `cmake --install` installs, and the .deb that `cpack` makes of it.
include(GNUInstallDirs)

install(TARGETS cmemprof-attach)
install(FILES docs/cmemprof-attach.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES contrib/completion.bash RENAME cmemprof-attach
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES contrib/section/cmemprof.h TYPE INCLUDE)
install(DIRECTORY contrib/section/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gocode/src/cmemprof)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN "*.1" EXCLUDE)
install(DIRECTORY contrib/ci contrib/kubernetes DESTINATION ${CMAKE_INSTALL_DOCDIR}/contrib
  USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap profiler that attaches to a running process")
set(CPACK_PACKAGE_DESCRIPTION
  "Writes pprof profiles and flame graphs of C, C++, Rust and cgo programs,\nwith no relinking and no restart.")
set(CPACK_PACKAGE_CONTACT "The cmemprof-attach project" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "golang-go, debuginfod")
if(NOT CMEMPROF_STATIC)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
# cpack would take the host's architecture, and look for the libraries on the host.
if(CMAKE_CROSSCOMPILING AND CMAKE_SYSROOT)
  execute_process(OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_ARCHITECTURE OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND dpkg-architecture --host-type ${CMAKE_LIBRARY_ARCHITECTURE} --query DEB_HOST_ARCH
    ERROR_QUIET)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS
    ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
include(CPack)
