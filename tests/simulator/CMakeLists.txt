file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(simulator STATIC ${sources})
target_include_directories(simulator PUBLIC .)
target_link_libraries(simulator PUBLIC controller)

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE simulator CLI11::CLI11)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
