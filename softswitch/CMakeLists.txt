cmake_minimum_required(VERSION 3.19)
project(softswitch LANGUAGES CXX)

option(P4QOS_IN_PLACE "Put the module and the programs into the checkout's Python package" OFF)
option(P4QOS_FUZZ "Build only the executor's fuzzer, under ASan and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra)
include_directories(${PROJECT_SOURCE_DIR})
get_filename_component(checkout ${PROJECT_SOURCE_DIR} DIRECTORY)

if(P4QOS_FUZZ)
  add_compile_options(-Og -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nlohmann_json; print(nlohmann_json.get_include())"
  OUTPUT_VARIABLE json_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB executor_sources CONFIGURE_DEPENDS executor/*.cpp)
add_library(executor STATIC ${executor_sources})
target_include_directories(executor SYSTEM PRIVATE ${json_folder})
# A few large translation units compile in a third of the time of many small ones.
set_target_properties(executor PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)

if(P4QOS_FUZZ)
  add_executable(fuzz fuzz/fuzz.cpp)
  target_link_libraries(fuzz PRIVATE executor)
  return()
endif()

# Installs a target into `folder` of the Python package.
function(p4qos_ship target folder)
  install(TARGETS ${target} DESTINATION p4qos/${folder})
  if(P4QOS_IN_PLACE)
    # A rename, because overwriting a file crashes the processes that have it mapped.
    set(place ${checkout}/controller/p4qos/${folder})
    set(name $<TARGET_FILE_NAME:${target}>)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E make_directory ${place}
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}> ${place}/.${name}
      COMMAND ${CMAKE_COMMAND} -E rename ${place}/.${name} ${place}/${name})
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB module_sources CONFIGURE_DEPENDS python/*.cpp sim/*.cpp embedded/*.cpp lab/frame.cpp)
file(GLOB_RECURSE tcp_sources CONFIGURE_DEPENDS sim/tcp/*.cpp)
nanobind_add_module(_softswitch NOMINSIZE NB_SUPPRESS_WARNINGS ${module_sources} ${tcp_sources})
target_link_libraries(_softswitch PRIVATE executor Threads::Threads)
p4qos_ship(_softswitch .)

add_subdirectory(lab)

install(DIRECTORY ${checkout}/p4src ${checkout}/ptf-tests ${checkout}/topologies
  DESTINATION p4qos/_data PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${checkout}/docs/labs DESTINATION p4qos/_data/docs OPTIONAL PATTERN __pycache__ EXCLUDE)
