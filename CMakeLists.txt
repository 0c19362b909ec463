cmake_minimum_required(VERSION 3.25)
project(downscaler VERSION 0.1.0 DESCRIPTION "Puts Kubernetes workloads to sleep on a schedule" LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" OFF)
option(DOWNSCALER_WERROR "Treat compiler warnings as errors" OFF)
set(DOWNSCALER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
# libstdc++ 12 uses its own deprecated functions, which only Clang reports.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(CMAKE_UNITY_BUILD)
  # g++ takes a source file that is included for a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
add_compile_options(-fstack-protector-strong -ffunction-sections)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)
# The loader reads every relocation, and these take a fiftieth of the room.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_link_options(LINKER:-z,pack-relative-relocs)
endif()
# Inlining across the modules, whose interfaces hide their libraries behind many small calls.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
# The objects hold machine code too, so that a link with -fno-lto takes seconds.
add_compile_options($<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-ffat-lto-objects>)
if(DOWNSCALER_WERROR)
  add_compile_options(-Werror)
endif()
if(DOWNSCALER_SANITIZE)
  add_compile_options(-fsanitize=${DOWNSCALER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${DOWNSCALER_SANITIZE})
endif()

find_package(Threads REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(OpenSSL 3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
# Its CMake package would also ask for a web server and libcurl, which the core library does not need.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

# Static, so that ICU's data can be left out; see src/schedule/icalendar.cpp.
foreach(name ical icui18n icuuc)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
  list(APPEND libical "${STATIC_${name}}")
endforeach()

include(cmake/Zones.cmake)
include(cmake/Pages.cmake)

# One library for each folder of src/. It sees only its own headers and those of what it links, since each module's
# include path is a folder with one link in it.
function(add_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "src/${name}/*.cpp")
  add_library(${name} STATIC ${sources})
  set(view "${PROJECT_BINARY_DIR}/modules/${name}")
  file(MAKE_DIRECTORY "${view}/downscaler")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/downscaler/${name}" "${view}/downscaler/${name}" SYMBOLIC)
  target_include_directories(${name} PUBLIC "${view}" PRIVATE "src/${name}" "${PROJECT_BINARY_DIR}/generated/${name}")
  target_link_libraries(${name} ${ARGN})
endfunction()

add_module(support PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE simdjson::simdjson spdlog::spdlog yaml-cpp ZLIB::ZLIB)
add_module(schedule PUBLIC support PRIVATE date::date ${libical})
add_module(policy PUBLIC schedule PRIVATE Boost::headers)
add_module(workload PUBLIC support)
add_module(plan PUBLIC policy workload PRIVATE Boost::headers)
add_module(survey PUBLIC plan)
add_module(net PUBLIC support PRIVATE Boost::url OpenSSL::SSL Threads::Threads)
add_module(kube PUBLIC net)
add_module(controller PUBLIC plan kube PRIVATE survey "${PROMETHEUS_CORE}")
add_module(operations PUBLIC controller survey)
add_module(activator PUBLIC controller)
add_module(portal PUBLIC operations)
add_module(cli PUBLIC activator portal PRIVATE CLI11::CLI11 date::date)
target_compile_definitions(cli PRIVATE DOWNSCALER_VERSION="${PROJECT_VERSION}")

add_executable(downscaler src/main.cpp)
target_link_libraries(downscaler PRIVATE cli)

add_subdirectory(tests/simulator EXCLUDE_FROM_ALL)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DOWNSCALER_SANITIZE)
  include(cmake/Fuzzers.cmake)
endif()

include(cmake/Packaging.cmake)
