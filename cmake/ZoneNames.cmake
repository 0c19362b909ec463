# Writes zone_names.hpp: one row for each zone and link of the pinned release.
set(tzdata "${PROJECT_SOURCE_DIR}/tzdata/tzdata.zi")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tzdata}")

file(STRINGS "${tzdata}" zone_lines REGEX "^[ZL] ")
list(TRANSFORM zone_lines REPLACE "^Z ([^ ]+) .*" "{\"\\1\", \"\\1\"},\n")
list(TRANSFORM zone_lines REPLACE "^L ([^ ]+) ([^ ]+)" "{\"\\2\", \"\\1\"},\n")
list(JOIN zone_lines "" zone_rows)
configure_file(src/schedule/zone_names.hpp.in generated/schedule/zone_names.hpp @ONLY)
