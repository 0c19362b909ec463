# Reads files into `variable`, one after the other.
function(join_files variable)
  set(joined "")
  foreach(file IN LISTS ARGN)
    file(READ "${file}" content)
    string(APPEND joined "${content}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# Makes a string constant, in a header of that module.
function(embed module header constant content)
  configure_file(cmake/page.hpp.in generated/${module}/${header} @ONLY)
endfunction()

# Sets `html`, `css` and `js` from a folder, whose script page.js comes last. Further arguments are the parts in src/web
# that the page uses.
macro(read_page folder)
  foreach(type html css js)
    set(shared ${ARGN})
    list(FILTER shared INCLUDE REGEX "[.]${type}$")
    list(TRANSFORM shared PREPEND "${PROJECT_SOURCE_DIR}/src/web/")
    file(GLOB own CONFIGURE_DEPENDS "src/${folder}/*.${type}")
    list(FILTER own EXCLUDE REGEX "/page[.]${type}$")
    join_files(${type} ${shared} ${own} "${PROJECT_SOURCE_DIR}/src/${folder}/page.${type}")
  endforeach()
endmacro()

# For a page that needs no other request.
function(embed_whole_page module folder header constant)
  read_page(${module}/${folder} ${ARGN})
  string(REPLACE "/*STYLE*/" "${css}" html "${html}")
  string(REPLACE "/*SCRIPT*/" "${js}" html "${html}")
  embed(${module} ${header} ${constant} "${html}")
endfunction()

set(parts base.css table.css charts.css dom.js filter.js table.js heat_map.js mornings.js)
embed_whole_page(cli output/report_page report_template.hpp reportTemplate ${parts} chart.js)
embed_whole_page(activator page waiting_page.hpp waitingPage)

read_page(portal/page ${parts})
embed(portal portal_page.hpp portalPage "${html}")
embed(portal portal_style.hpp portalStyle "${css}")
embed(portal portal_script.hpp portalScript "${js}")
