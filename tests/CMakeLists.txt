find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE simulator activator portal GTest::gmock_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=20270108")

# The optimised build gets through fifty times as many nights.
add_dependencies(unit_tests simulate)
set(optimised "${PROJECT_SOURCE_DIR}/build/simulate")
add_test(NAME simulator.nights COMMAND "${optimised}" --unit-nights 30000)
add_test(NAME simulator.sanitized COMMAND simulate --unit-nights 700)
add_test(NAME simulator.replay COMMAND bash -c "cmp <($0 --seed 8) <($0 --seed 8) && $0 --seed 8 | grep -c fault:" "${optimised}")
add_test(NAME simulator.odd_clusters COMMAND env ODD_CLUSTERS=11,40 $<TARGET_FILE:unit_tests> --gtest_filter=OddClusters.*)
# In these worlds faults coincide in rare ways: a webhook drops the saved state during a restart, a view lags, a reply
# is lost under two daemons, or a clock goes back and a pause follows another before KEDA has acted.
string(JOIN " " rare_seeds 290000120 290000551 310006008 310008006 320013006 332006050 332008051 336000045 336004056
       340000016 341000052 341001038 342001021 342002041 346004045 346008002 347012021 349021042
       350000021 350004028)
add_test(NAME simulator.rare COMMAND bash -c "echo ${rare_seeds} | xargs -n1 $0 --unit-nights 1 --first" "${optimised}")
set_tests_properties(simulator.rare simulator.nights simulator.sanitized simulator.replay simulator.odd_clusters PROPERTIES LABELS simulator)

# Debian's pytest belongs to Debian's Python, whatever else is on PATH.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(release "DOWNSCALER_RELEASE=${PROJECT_SOURCE_DIR}/build/downscaler")

# One run of pytest over those files, which share its control plane.
function(add_python_test label)
  list(JOIN ARGN "+" name)
  list(TRANSFORM ARGN REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/${label}/test_\\0.py" OUTPUT_VARIABLE files)
  set(wrapper "")
  if(name MATCHES "^(activator|keda|packaging)")
    set(wrapper "${PROJECT_SOURCE_DIR}/scripts/isolated")
  elseif(label STREQUAL node)
    set(wrapper "${PROJECT_SOURCE_DIR}/scripts/node")
  endif()
  add_test(NAME ${label}.${name} COMMAND ${wrapper} "${TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider ${files})
  set_tests_properties(${label}.${name} PROPERTIES
    LABELS ${label} TIMEOUT 900
    ENVIRONMENT "DOWNSCALER=$<TARGET_FILE:downscaler>;SIMULATE=$<TARGET_FILE:simulate>;${release}")
endfunction()

# Files that leave the control plane as they found it. Any other gets one of its own.
set(sharing "election+ledger+saved_state" "essential+limits+published" "hpa+diagnosis" "mornings+operation")

# The node's tests take longest, so they come first.
foreach(label node cli cluster)
  file(GLOB names RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/${label}" CONFIGURE_DEPENDS ${label}/test_*.py)
  list(TRANSFORM names REPLACE "^test_(.+)[.]py$" "\\1")
  if(label STREQUAL node)
    add_python_test(node ${names})
    continue()
  elseif(label STREQUAL cluster)
    foreach(group IN LISTS sharing)
      string(REPLACE "+" ";" members ${group})
      add_python_test(cluster ${members})
      list(REMOVE_ITEM names ${members})
    endforeach()
  endif()
  foreach(name IN LISTS names)
    add_python_test(${label} ${name})
  endforeach()
endforeach()

add_test(NAME node.demo COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo")
set_tests_properties(node.demo PROPERTIES LABELS node TIMEOUT 900 ENVIRONMENT "${release}")
