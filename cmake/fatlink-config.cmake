# find_package(fatlink) gives one function:
#
#   fatlink_enable(<target>... [OPTIONS <option>...])
#
# The targets' CUDA, HIP and Fortran sources are compiled through `fatlink cc <option>...`. Programs and
# shared libraries that are among the targets, or link one of them statically, get the device link and the
# linker script for huge images where they need them.
#
# As CMAKE_PROJECT_INCLUDE, this file enables every target of a project that knows nothing of fatlink.

string(REGEX MATCH "fatlink-config\\.cmake" _fatlink_enables_all "${CMAKE_PROJECT_INCLUDE}")

find_program(FATLINK_EXECUTABLE fatlink HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" DOC "The fatlink command")
if(NOT FATLINK_EXECUTABLE)
  set(fatlink_FOUND FALSE)
  set(fatlink_NOT_FOUND_MESSAGE "The fatlink command is not on PATH; set FATLINK_EXECUTABLE.")
  if(_fatlink_enables_all)
    message(FATAL_ERROR "${fatlink_NOT_FOUND_MESSAGE}")
  endif()
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(fatlink_enable)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" OPTIONS)
  foreach(target IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT TARGET ${target})
      message(FATAL_ERROR "fatlink_enable: ${target} is not a target")
    endif()
    get_target_property(known ${target} FATLINK_LAUNCHER)
    set_property(TARGET ${target} PROPERTY FATLINK_LAUNCHER "${FATLINK_EXECUTABLE}" cc ${arg_OPTIONS})
    if(NOT known)
      # Last, so that it sees the properties that are set after this call.
      cmake_language(EVAL CODE
        "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL _fatlink_apply ${target})")
    endif()
  endforeach()
  if(CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
    set_property(GLOBAL PROPERTY FATLINK_LINK_OPTIONS "--cuda-path \"${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}\"")
  endif()
  if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
    message(FATAL_ERROR "fatlink_enable: the CUDA compiler is nvcc; set CMAKE_CUDA_COMPILER to clang++")
  endif()
endfunction()

function(_fatlink_apply target)
  get_target_property(launcher ${target} FATLINK_LAUNCHER)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  string(TOLOWER "${sources}" sources)
  if(sources MATCHES "\\.(cuf|f|for|fpp|ftn|f[0-9][0-9])(;|>|$)")
    _fatlink_launch_with_fortran(${target} "${launcher}")
  else()
    # CXX, because hip::device compiles C++ sources with -x hip.
    foreach(language CXX CUDA HIP)
      get_property(inner TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
      string(REGEX REPLACE "^.*fatlink-(s?ccache)$" "\\1" inner "${inner}")
      if(NOT inner MATCHES "fatlink;cc")
        set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher} ${inner})
      endif()
    endforeach()
  endif()

  # fatlink's device link replaces CMake's.
  get_target_property(separable ${target} CUDA_SEPARABLE_COMPILATION)
  get_target_property(resolves ${target} CUDA_RESOLVE_DEVICE_SYMBOLS)
  if(separable)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-fgpu-rdc>)
    set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION OFF CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
  endif()

  # Any target may link a static library, and links without its device code go through untouched.
  # <LANG>_LINKER_LAUNCHER would do, but has CUDA and HIP only from CMake 4.1.
  get_target_property(type ${target} TYPE)
  set(scope TARGET ${target})
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set(scope GLOBAL)
  endif()
  get_property(inner ${scope} PROPERTY RULE_LAUNCH_LINK)
  get_property(options GLOBAL PROPERTY FATLINK_LINK_OPTIONS)
  list(GET launcher 0 command)
  if(NOT inner MATCHES "fatlink\" cc")
    set_property(${scope} PROPERTY RULE_LAUNCH_LINK "\"${command}\" cc ${options} ${inner}")
  endif()

  if(resolves AND type STREQUAL STATIC_LIBRARY)
    _fatlink_static_dependencies(${target} libraries)
    if(libraries AND CMAKE_VERSION VERSION_LESS 3.27)
      message(FATAL_ERROR "fatlink_enable: resolving the device symbols of ${target} in other libraries needs CMake 3.27")
    endif()
    list(TRANSFORM libraries REPLACE ".+" "\"--device-link=$<TARGET_FILE:\\0>\"")
    list(JOIN libraries " " libraries)
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "\"${command}\" cc ${options} --device-link ${libraries}")
  endif()
endfunction()

# Ninja preprocesses Fortran in a step of its own, which Fortran_COMPILER_LAUNCHER does not reach. This launcher
# does, and serves the target's other languages too.
function(_fatlink_launch_with_fortran target launcher)
  get_target_property(folder ${target} SOURCE_DIR)
  set(inner)
  foreach(scope "TARGET;${target}" "DIRECTORY;${folder}" GLOBAL)
    if(NOT inner)
      get_property(inner ${scope} PROPERTY RULE_LAUNCH_COMPILE)
    endif()
  endforeach()
  list(JOIN launcher "\" \"" command)
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE "\"${command}\" ${inner}")

  # CMake knows these suffixes only for NVIDIA's compiler, and would skip the files.
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.(cuf|CUF)$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY LANGUAGE Fortran)
  endforeach()
endfunction()

# The static libraries of this project that a target links, however indirectly.
function(_fatlink_static_dependencies target result)
  set(found)
  set(seen ${target})
  get_property(pending TARGET ${target} PROPERTY LINK_LIBRARIES)
  while(pending)
    list(POP_FRONT pending library)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${library}")
    if(TARGET "${library}" AND NOT library IN_LIST seen)
      list(APPEND seen ${library})
      get_target_property(type ${library} TYPE)
      get_target_property(imported ${library} IMPORTED)
      if(type STREQUAL STATIC_LIBRARY AND NOT imported)
        list(APPEND found ${library})
      endif()
      get_property(further TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${further})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

function(_fatlink_enable_folder folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(known ${target} FATLINK_LAUNCHER)
    if(NOT known AND NOT type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
      fatlink_enable(${target})
    endif()
  endforeach()
  get_property(folders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(folder IN LISTS folders)
    _fatlink_enable_folder("${folder}")
  endforeach()
endfunction()

if(_fatlink_enables_all AND CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_language(DEFER CALL _fatlink_enable_folder "${CMAKE_SOURCE_DIR}")
endif()

cmake_policy(POP)
