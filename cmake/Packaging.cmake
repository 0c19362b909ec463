include(GNUInstallDirs)
install(TARGETS downscaler)

# kubectl finds its plugins by this name.
file(CREATE_LINK downscaler "${PROJECT_BINARY_DIR}/kubectl-downscaler" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/kubectl-downscaler" TYPE BIN)
install(DIRECTORY manifests DESTINATION "${CMAKE_INSTALL_DATADIR}/downscaler")
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The downscaler maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
