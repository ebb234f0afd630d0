# find_package(fix-throttle) gives the targets fix-throttle::shared and fix-throttle::static.
if(TARGET fix-throttle::shared)
  return()
endif()
get_filename_component(_fix_throttle_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(fix-throttle::shared SHARED IMPORTED)
set_target_properties(fix-throttle::shared PROPERTIES
  IMPORTED_LOCATION "${_fix_throttle_prefix}/lib/@SHARED@"
  IMPORTED_SONAME "@SHARED@"
  INTERFACE_INCLUDE_DIRECTORIES "${_fix_throttle_prefix}/include")

add_library(fix-throttle::static STATIC IMPORTED)
set_target_properties(fix-throttle::static PROPERTIES
  IMPORTED_LOCATION "${_fix_throttle_prefix}/lib/libfix_throttle_ffi.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_fix_throttle_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;${CMAKE_DL_LIBS};m")

unset(_fix_throttle_prefix)
