# Joins the page of `report --html` into one string literal.
foreach(part html css js)
  set(file "${PROJECT_SOURCE_DIR}/src/cli/output/report_page/page.${part}")
  file(READ "${file}" ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endforeach()
string(REPLACE "/*STYLE*/" "${css}" html "${html}")
string(REPLACE "/*SCRIPT*/" "${js}" html "${html}")
configure_file(src/cli/output/report_page/report_template.hpp.in generated/cli/report_template.hpp @ONLY)
