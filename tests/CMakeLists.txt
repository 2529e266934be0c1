find_package(doctest REQUIRED)

# Tests are compiled without optimisation, which halves their build time.
add_compile_options(-O0)

add_library(doctest_main STATIC unit/main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)
target_compile_definitions(doctest_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_include_directories(doctest_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# The suite `unsanitized` measures memory or reads millions of values, which sanitizers distort or make too slow.
if(STINT_FUZZ)
  set(filter --test-suite-exclude=unsanitized)
endif()

# One program for each part: tests/unit/expr/parser_test.cpp tests src/expr/parser.cpp.
file(GLOB folders LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  if(sources)
    add_executable(${part}_test ${sources})
    target_include_directories(${part}_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${part}_test PRIVATE stint_${part} doctest_main)
    if(part MATCHES "^(graph|controller)$")
      target_link_libraries(${part}_test PRIVATE stint_store)  # The real history, in memory.
    endif()
    add_test(NAME ${part} COMMAND ${part}_test ${filter} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS simulation/*.cpp)
if(sources)
  add_executable(simulation_test ${sources})
  # Thousands of seeds repay a little optimisation.
  target_compile_options(simulation_test PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  target_include_directories(simulation_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(simulation_test PRIVATE stint_runner doctest_main)
  add_test(NAME simulation COMMAND simulation_test WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()
